# The Geometric Entropy of the saved episodes, averaged over the phases. An undefined number is NaN.
std_msgs/Header header
float64 h_g
float64 h_g_corrected
float64[2] interval
float64 straight_line_h_g
float64 operator_share  # h_g less straight_line_h_g
PhaseEntropy[] phases
uint32 scored     # episodes that count
uint32 excluded   # saved episodes that do not
string frame      # target, tool or base: the axes that transits are turned into
uint32 waypoints
string note       # why a number is undefined, or empty
