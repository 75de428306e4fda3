# The advice for one phase.
string VARY_MORE=vary more
string HOLD=hold
string BE_MORE_CONSISTENT=be more consistent
string TOO_EARLY=too early to tell

string name
string advice           # one of the above
float64[2] band
float64 h_g_corrected   # what the band is compared with
float64 episodes_to_go  # on the suggested paths: 0 in the band, inf if out of reach, NaN if unknown
string note             # why the band is out of reach, or empty
