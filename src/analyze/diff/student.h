/* Critical values of Student's t distribution. */
#ifndef FG_ANALYZE_DIFF_STUDENT_H
#define FG_ANALYZE_DIFF_STUDENT_H

/* More degrees of freedom count as this many, which widens an interval by about 1%. */
#define FG_FREEDOM_LIMIT 300

/* Set `risk`, and leave the rest zeroed. */
struct fg_student {
    double risk;                        /* of passing the value, in either direction */
    double known[FG_FREEDOM_LIMIT + 1]; /* by degrees of freedom; the first is the normal's */
};

/* `freedom` is rounded, and is at least 1. INFINITY gives the normal distribution's value. */
double fg_student_critical(struct fg_student *student, double freedom);

#endif
