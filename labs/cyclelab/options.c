/* The command line. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cyclelab.h"

enum {
    MAX_SECONDS = 86400
};

static const char usage[] =
    "usage: cyclelab compute [OPTION]...\n"
    "\n"
    "Keeps threads busy with chains of dependent arithmetic, and reports their speed as JSON.\n"
    "\n"
    "      --duration=S          run for S seconds, from 0.001 to 86400 (2)\n"
    "      --threads=N           start N workers, from 1 to 256 (1)\n"
    "      --chains=N            give each N independent chains, from 1 to 16 (1)\n"
    "      --op=int|float|mixed  multiply and add integers, reals or both (int)\n"
    "      --quiet               leave out the summary on standard error\n"
    "      --output=FILE         write the report to FILE, not to standard output\n"
    "  -h, --help                show this help\n"
    "\n"
    "Example:\n"
    "  cyclelab compute --duration=5 --threads=2 --chains=4 --op=mixed --output=run.json\n";

static const struct option long_options[] = {
    {"duration", required_argument, NULL, 'd'}, {"threads", required_argument, NULL, 't'},
    {"chains", required_argument, NULL, 'c'},   {"op", required_argument, NULL, 'p'},
    {"quiet", no_argument, NULL, 'q'},          {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},           {0},
};

const char *operation_name(enum operation operation)
{
    static const char *const names[OPERATION_COUNT] = {"int", "float", "mixed"};
    return names[operation];
}

static enum operation parse_operation(const char *text)
{
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
        if (strcmp(text, operation_name(operation)) == 0)
            return operation;
    errx(EXIT_TROUBLE, "--op: '%s' is not int, float or mixed", text);
}

static int parse_count(const char *option, const char *text, int most)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        errx(EXIT_TROUBLE, "%s: '%s' is not a whole number from 1 to %d", option, text, most);
    return (int)count;
}

static double parse_duration(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.001 && seconds <= MAX_SECONDS))
        errx(EXIT_TROUBLE, "--duration: '%s' is not from 0.001 to %d seconds", text, MAX_SECONDS);
    return seconds;
}

static void apply_option(struct options *options, int letter, const char *text)
{
    switch (letter) {
    case 'd':
        options->duration = parse_duration(text);
        break;
    case 't':
        options->threads = parse_count("--threads", text, MAX_THREADS);
        break;
    case 'c':
        options->chains = parse_count("--chains", text, MAX_CHAINS);
        break;
    case 'p':
        options->operation = parse_operation(text);
        break;
    case 'q':
        options->quiet = true;
        break;
    case 'o':
        options->output = text;
        break;
    case 'h':
        if (fputs(usage, stdout) == EOF || fflush(stdout) != 0)
            err(EXIT_TROUBLE, "standard output");
        exit(EXIT_SUCCESS);
    default:
        errx(EXIT_TROUBLE, "--help lists the options");
    }
}

struct options parse_options(int argc, char **argv)
{
    struct options options = {.duration = 2, .threads = 1, .chains = 1};
    int letter;
    while ((letter = getopt_long(argc, argv, "h", long_options, NULL)) != -1)
        apply_option(&options, letter, optarg);
    if (optind == argc)
        errx(EXIT_TROUBLE, "no command; try 'cyclelab compute', or --help");
    if (strcmp(argv[optind], "compute") != 0)
        errx(EXIT_TROUBLE, "'%s' is not a command; the only one is 'compute'", argv[optind]);
    if (optind + 1 < argc)
        errx(EXIT_TROUBLE, "unexpected operand '%s'", argv[optind + 1]);
    return options;
}
