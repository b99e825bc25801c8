/* Finds critical values of Student's t by bisection on its tail probability, and caches them. */
#include "student.h"

#include <math.h>

/* The chance that |t| passes `value`. For whole degrees of freedom the distribution is a finite
 * series in the cosine of atan(value / sqrt(freedom)), with every other power. */
static double tail(double value, int freedom)
{
    if (freedom == 0)
        return erfc(value / M_SQRT2);
    double angle = atan(value / sqrt(freedom));
    double cosine = cos(angle);
    int is_odd = freedom % 2;
    double term = is_odd ? cosine : 1;
    double sum = 0;
    for (int power = is_odd; power <= freedom - 2; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return 1 - (is_odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

double fg_student_critical(struct fg_student *student, double freedom)
{
    int whole = isinf(freedom) ? 0 : (int)lround(fmin(fmax(freedom, 1), FG_FREEDOM_LIMIT));
    if (student->known[whole] > 0)
        return student->known[whole];
    double low = 0.1;
    double high = 1e12;
    while (high > low * (1 + 1e-7)) {
        double middle = sqrt(low * high);
        *(tail(middle, whole) > student->risk ? &low : &high) = middle;
    }
    student->known[whole] = high;
    return high;
}
