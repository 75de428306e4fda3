# The path to follow next. Sent when the phase, its ends or the advice change, and latched.
std_msgs/Header header
string phase                # empty while nothing is suggested
geometry_msgs/Point[] path  # in header.frame_id [m]
