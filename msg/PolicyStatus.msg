# What act_policy is doing. Sent on each change and twice a second, and latched.
string DISARMED=disarmed
string RUNNING=running
string RETURNING=returning
string RELEASING=releasing
string GRIPPING=gripping
string DRY_RUN=dry_run

std_msgs/Header header
string mode        # one of the above
string reason      # why it is disarmed
uint32 run         # how many runs have been started
uint32 underruns   # control periods of the last run for which inference came too late
string[] problems  # what stands in the way of a start, each with its remedy
