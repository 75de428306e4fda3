# What a display needs of the saved episodes. Sent whole after each change, and latched.
std_msgs/Header header   # frame_id: the frame of the paths
string frame             # target, tool or base: the axes of the shapes
uint32 waypoints
PhaseShapes[] phases
# The curve so far: the score of the first `curve_episodes[i]` scored episodes.
uint32[] curve_episodes
float64[] curve_h_g
float64[] curve_low
float64[] curve_high
