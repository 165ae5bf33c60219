/* The puts of an outcome. */
#include "check.h"

static const char config[] =
    "subscription = [{ id = 's', destination = 'Q', queue_manager = 'QM2', user_data = 7, scope = 'qmgr' }]\n"
    "priority.filter = [{ name = 'f', priority = 9 }]\n"
    "exchange = [{ name = 'x', type = 'fanout' }]\n"
    "binding = [{ exchange = 'x', queue = 'BOUND' }]\n"
    "router = [{ source = 'I*', otherwise = 'DESK' }]\n"
    "replication = [{ name = 'r', source = 'IN', targets = ['A'], ClearROCOA = true }]";

int main(void)
{
    static const char *expected[] = {"1 s Q@QM2 0 840 0 4 7", "4 I* DESK@ 1 800 0 9 0", "5 r A@ 0 800 0 4 0"};
    trommel_engine *engine = new_engine(config);
    trommel_scratch *scratch = new_scratch();
    trommel_message *message = new_message(
        "{\"queue\":\"IN\",\"exchange\":\"x\",\"md\":{\"Report\":256,\"Priority\":4},\"body\":\"<a/>\"}");
    trommel_put put = TROMMEL_INIT(trommel_put);
    const trommel_outcome *outcome;
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
    CHECK(trommel_outcome_put_count(outcome) == COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        char line[100];
        OK(trommel_outcome_put(outcome, i, message, &put, &md, &error));
        snprintf(line, sizeof line, "%u %s %s@%s %u %x %x %d %d", put.kind, put.name.data,
                 put.queue.data, put.queue_manager.data, put.required, (unsigned)put.put_options,
                 (unsigned)md.Report, (int)md.Priority, (int)put.user_data);
        EQUAL(line, expected[i]);
        CHECK(put.length == 4 && memcmp(put.buffer, "<a/>", 4) == 0);
    }
    FAILS(trommel_outcome_put(outcome, 3, message, &put, &md, &error), TROMMEL_INVALID_ARGUMENT, 0, "index");

    const void *bytes;
    size_t length;
    OK(trommel_outcome_put_bytes(outcome, 1, message, &md, &bytes, &length, &error));
    CHECK(bytes == put.buffer && length == 4);
    OK(trommel_message_set_topic(message, S("t"), &error));
    OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
    OK(trommel_outcome_put_bytes(outcome, 1, message, &md, &bytes, &length, &error));
    CHECK(memcmp(md.Format, "MQHRF2  ", 8) == 0 && md.Priority == 9);
    CHECK(memcmp(bytes, "RFH ", 4) == 0 && memcmp((const char *)bytes + length - 4, "<a/>", 4) == 0);

    /* A buffer that is refilled where it lies shows in the next outcome's copies. */
    char body[] = "<b/>";
    OK(trommel_message_set_body(message, body, 4, &error));
    for (body[1] = 'b'; body[1] <= 'c'; body[1]++) {
        OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
        OK(trommel_outcome_put_bytes(outcome, 1, message, &md, &bytes, &length, &error));
        CHECK(memcmp((const char *)bytes + length - 4, body, 4) == 0);
    }

    /* A version 1 MQMD stays one, and a call that fails leaves the MQMD alone. */
    md.Version = 1, md.Offset = 77;
    OK(trommel_outcome_put_bytes(outcome, 0, message, &md, &bytes, &length, &error));
    CHECK(md.Version == 1 && md.Offset == 77 && md.Priority == 4);
    md.Version = 2, md.Priority = 1;
    const trommel_mqmd before = md;
    trommel_put unsized = {0};
    FAILS(trommel_outcome_put(outcome, 0, message, &unsized, &md, &error), TROMMEL_INVALID_ARGUMENT, 0, "size");
    OK(trommel_message_set_integer(message, S("no name"), 1, &error));
    CHECK(trommel_outcome_put_bytes(outcome, 0, message, &md, &bytes, &length, NULL) != TROMMEL_OK);
    CHECK(memcmp(&md, &before, sizeof md) == 0);

    trommel_publish_options options = TROMMEL_INIT(trommel_publish_options);
    options.flags = TROMMEL_PUBLISH_VIA_CLUSTER;
    OK(trommel_engine_process_batch_with(engine, &message, 1, &options, scratch, &outcome, &error));
    CHECK(trommel_outcome_subscriber_count(outcome) == 0 && trommel_outcome_put_count(outcome) == 2);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
    puts("ok");
}
