# What to do about the saved episodes. Sent after each change of them or of the band, and latched.
std_msgs/Header header
string band              # as the user gave it; empty for no band
PhaseGuidance[] phases   # empty without a band that fits the data
string problem           # why the band does not fit, or empty
# If dropping episodes reaches the band sooner than collecting does; else 0 and NaN:
uint32 curate_keep
float64 curate_h_g
OperatorEntropy[] operators  # empty unless there are two or more
