# The Geometric Entropy of one operator's transits in one phase. An undefined number is NaN.
string operator_name
string phase
uint32 n
float64 h_g
float64 h_g_corrected
float64[2] interval
bool other_route  # these transits keep apart from everyone else's
