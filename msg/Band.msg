# The range that H_G should lie in. Every monitor follows the band with the newest stamp.
std_msgs/Header header
string text        # as the user gave it; empty for no band
float64[] low      # one for all phases, or one per phase
float64[] high
# Only for a band that was taken from a data set:
string[] phases
string frame
uint32 waypoints
