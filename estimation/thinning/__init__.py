"""Set sizes under thinning: each element of a set is seen independently, with a known probability p.

The model and its bounds are those of "On Set Size Distribution Estimation and the Characterization of Large
Networks via Sampling". Throughout, theta is the distribution of true sizes, phi that of the true sizes of
the sets that show something, and q = 1 - p.
"""
