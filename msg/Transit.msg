# One transit of the episode under way, sent as soon as its gripper event is detected.
# After a regrasp it is sent again, and replaces the one with the same episode and phase index.
std_msgs/Header header     # stamp: when the event was detected, by the collector's clock
string episode
geometry_msgs/Point[] path # evenly spaced waypoints in header.frame_id
PhaseEntropy provisional   # the phase's index, name, n and h_g if this transit is kept
float64 influence          # that H_G, less the H_G without this transit
