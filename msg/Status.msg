# What the collector is doing, ten times a second.
std_msgs/Header header  # frame_id: the frame of the trail
string dataset
string task
string operator_name
bool recording
string episode       # the one under way, or the next
float64 duration     # of the episode under way [s]
float32[] trail      # points x 3: the hand's path in the episode under way [m]
string[] problems    # each with its remedy; empty when all is well
