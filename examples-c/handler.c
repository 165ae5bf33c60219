/*
 * A message handler in the shape of an MQGET loop. Files stand in for the queue:
 *
 *     handler [CONFIG FILE...]
 *
 * mq/handler.c is the same on a queue manager.
 */
#include "handle.h"

static bool mqput(trommel_put *put, trommel_mqmd *md)
{
    static const char *const kinds[] = {"", "subscriber", "forward", "priority", "queue", "replica"};
    printf("  put %zu bytes to %s (%s %s), Priority %d, Report %d\n", put->length, put->queue.data,
           put->kind <= TROMMEL_PUT_REPLICA ? kinds[put->kind] : "for",
           put->name.length ? put->name.data : "-", (int)md->Priority, (int)md->Report);
    return true;
}

static void drain(const char *file)
{
    trommel_reader *reader;
    char *buffer = NULL;
    size_t capacity = 0, length;
    MUST(trommel_reader_open(file, &reader, &error));
    for (int count = 1;;) {
        trommel_mqmd md;
        trommel_error *error;
        trommel_mqmd_init(&md);
        trommel_status status = trommel_reader_get(reader, &md, buffer, capacity, &length, &error);
        if (status == TROMMEL_OK) {
            printf("%s, message %d: %zu bytes\n", file, count++, length);
            finish(handle(trommel_reader_queue(reader, NULL), &md, buffer, length));
        } else if (status == TROMMEL_BUFFER_TOO_SMALL) {
            capacity = length;
            if (!(buffer = realloc(buffer, capacity)))
                abort();
        } else if (status != TROMMEL_NO_MESSAGE) {
            printf("unreadable: %s\n", trommel_error_text(error));
            count++;
        }
        trommel_error_free(error);
        if (status == TROMMEL_NO_MESSAGE)
            break;
    }
    free(buffer);
    trommel_reader_free(reader);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        fputs("usage: handler [CONFIG FILE...]\n", stderr);
        return 2;
    }
    MUST(trommel_engine_open(argc > 1 ? argv[1] : DATA "payments.toml", &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    for (int i = 2; i < argc; i++)
        drain(argv[i]);
    if (argc == 1) {
        drain(DATA "payments.dmpmqmsg");
        drain(DATA "bad-payments.jsonl");
    }

    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    MUST(trommel_engine_counters(engine, &counters, &error));
    printf("%zu messages: %zu delivered, %zu discarded, %zu refused\n", (size_t)counters.messages,
           (size_t)(counters.messages - counters.discarded - counters.refused),
           (size_t)counters.discarded, (size_t)counters.refused);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
