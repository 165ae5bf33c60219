/*
 * What programs built against earlier releases rely on, on 64-bit systems. It must always compile.
 * `make bless` appends the header's new items; no line is ever changed or removed.
 */
#include <trommel.h>

#define KEEP(fact) _Static_assert(fact, #fact)
/* A field's offset times 1000, plus its size. */
#define PLACE(type, field) (offsetof(type, field) * 1000 + sizeof(((type *)0)->field))

