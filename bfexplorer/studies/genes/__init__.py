"""May these genes be analysed together? Comparisons, pairs, branches and hypotheses."""
