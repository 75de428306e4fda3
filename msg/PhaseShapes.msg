# Every scored transit of one phase, oldest first. Flat arrays keep a thousand of them cheap.
string name
string[] episodes
float32[] influences  # per transit: the phase's H_G with it, less that without it; may be NaN
float32[] paths       # transits x waypoints x 3: where it happened [m]
float32[] shapes      # transits x waypoints x 3: aligned and scaled, ending at the origin
string[] operators    # per transit
float32[] rotations   # transits x 3 x 3: from the score's frame to the paths'
# The target at each transit's end; NaN without one.
float32[] target_positions  # transits x 3 [m]
float32[] target_rotations  # transits x 3 x 3
