/* What the longer examples share. Run them from the repository's root. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <stdio.h>
#include <stdlib.h>
#include <trommel.h>

#define DATA "examples-c/data/"

/* For calls that an example cannot go on without. Their last argument is &error. */
#define MUST(call)                                                  \
    do {                                                            \
        trommel_error *error;                                       \
        if ((call) != TROMMEL_OK) {                                 \
            fprintf(stderr, "%s\n", trommel_error_rendered(error)); \
            exit(1);                                                \
        }                                                           \
    } while (0)

/* Prints an error after a label, and frees it. */
static inline void report(const char *label, trommel_error *error)
{
    trommel_reason reason = trommel_error_reason(error);
    printf("%s %s (%d): %s\n", label, trommel_reason_name(reason), (int)reason,
           trommel_error_text(error));
    trommel_error_free(error);
}

#endif
