/*
 * A message handler in the shape of an MQGET loop. Files stand in for the queue:
 *
 *     handler [CONFIG FILE...]
 *
 * On a queue manager, trommel_reader_get becomes MQGET with MQGMO_SYNCPOINT and
 * MQGMO_PROPERTIES_FORCE_MQRFH2, trommel_mqmd becomes MQMD, and the rest stays.
 */
#include "example.h"

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;

static void handle(const trommel_mqmd *md, const void *buffer, size_t length)
{
    const trommel_outcome *outcome;
    trommel_error *error;
    if (trommel_message_set_mq(message, md, buffer, length, &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error)) {
        report("  back out:", error); /* MQBACK */
        return;
    }
    for (size_t i = 0; i < trommel_outcome_subscriber_count(outcome); i++)
        printf("  deliver to %s\n", trommel_outcome_subscriber_name(outcome, i, NULL)); /* MQPUT */
    for (size_t i = 0; i < trommel_outcome_error_count(outcome); i++)
        report("  skipped:", trommel_outcome_error(outcome, i));
    puts("  commit"); /* MQCMIT */
}

static void drain(const char *file)
{
    trommel_reader *queue;
    char *buffer = NULL;
    size_t capacity = 0, length;
    MUST(trommel_reader_open(file, &queue, &error));
    for (int count = 1;;) {
        trommel_mqmd md;
        trommel_error *error;
        trommel_mqmd_init(&md);
        trommel_status status = trommel_reader_get(queue, &md, buffer, capacity, &length, &error);
        if (status == TROMMEL_OK) {
            printf("%s, message %d: %zu bytes\n", file, count++, length);
            handle(&md, buffer, length);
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
    trommel_reader_free(queue);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        fputs("usage: handler [CONFIG FILE...]\n", stderr);
        return 2;
    }
    MUST(trommel_engine_open(argc > 1 ? argv[1] : DATA "handler.toml", &engine, &error));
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
    printf("%zu messages, %zu deliveries, %zu backed out\n", (size_t)counters.messages,
           (size_t)counters.matches, (size_t)counters.refused);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
