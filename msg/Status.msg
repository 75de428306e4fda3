# What the collector is doing, ten times a second.
std_msgs/Header header  # frame_id: the frame of the trail
string dataset
string task
string operator_name
bool recording
string episode       # the one under way, or the next
float64 duration     # of the episode under way [s]
float32[] trail      # points x 3: the hand's path in the episode under way [m]
float64[3] hand      # its latest position, also between episodes; NaN until one is heard
float64[7] target    # the latest target pose: x, y, z, qx, qy, qz, qw; NaN without one
string prompt        # what the operator can do next, such as the keys to press
string[] problems    # each with its remedy; empty when all is well
