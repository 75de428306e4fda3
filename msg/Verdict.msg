# What became of an episode.
string SAVED=saved
string FAILED=failed        # kept, and marked as no success
string DISCARDED=discarded  # set aside, and can be brought back
string RESTORED=restored
string INTERRUPTED=interrupted  # cut short by a fault; what was recorded is set aside

std_msgs/Header header
string episode
string outcome  # one of the above
bool attention  # it does not count, stands out or has a recording fault
string text     # the verdict in one line
