# The Geometric Entropy of one phase's transits. An undefined number is NaN.
uint32 index
string name
uint32 n                   # transits scored
float64 h_g                # as the paper defines it
float64 h_g_corrected      # less its small-sample bias
float64[2] interval        # 90 %, around the corrected value
float64 straight_line_h_g  # of straight transits between the same ends
float64 operator_share     # h_g less that
float64 d_eff
float64 total_variance
string note                # why a number is undefined, or empty
