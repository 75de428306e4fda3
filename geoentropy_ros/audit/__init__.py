"""A data set's score, live or stored: the scoreboard, its report and its charts."""
