/* Filters a format of your own: a callback turns each body into a tree. */
#include "example.h"

/* A meter reading: an id of four characters, and then one byte for each sample. */
static trommel_status parse_reading(void *context, const uint8_t *body, size_t length, int32_t ccsid,
                                    int32_t encoding, trommel_builder *tree)
{
    (void)context, (void)ccsid, (void)encoding;
    if (length < 4)
        return trommel_builder_fail(tree, length, trommel_str("the meter's id is cut short"), NULL);
    trommel_text meter = {(const char *)body, 4};
    trommel_builder_open(tree, trommel_str("Reading"), NULL);
    trommel_builder_add_text(tree, trommel_str("Meter"), TROMMEL_FIELD_CHARACTER, meter, NULL);
    for (size_t i = 4; i < length; i++)
        trommel_builder_add_integer(tree, trommel_str("Sample"), body[i], NULL);
    return trommel_builder_close(tree, NULL);
}

int main(void)
{
    trommel_parser parser = TROMMEL_INIT(trommel_parser);
    parser.model = trommel_str("reading");
    parser.callback = parse_reading;
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    options.parsers = &parser;
    options.parser_count = 1;
    options.config_text = trommel_str(
        "content_filtering.enabled = true\n"
        "model = [{ name = 'reading', kind = 'host', topics = ['meters/#'] }]\n"
        "subscription = [{ id = 'peaks', selector = 'FOR ANY Body.Reading.Sample[] AS S (S > 200)' }]");

    trommel_engine *engine;
    trommel_scratch *scratch;
    trommel_message *message;
    MUST(trommel_engine_new(&options, &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));
    MUST(trommel_message_set_topic(message, trommel_str("meters/north"), &error));

    const char *bodies[] = {"N-17\x10\xF0\x12", "N-18\x10\x11", "N-"};
    for (int i = 0; i < 3; i++) {
        const trommel_outcome *outcome;
        trommel_error *error;
        if (trommel_message_set_body(message, bodies[i], strlen(bodies[i]), &error)
            || trommel_message_set_queue(message, trommel_str("METERS.IN"), &error)
            || trommel_engine_process(engine, message, scratch, &outcome, &error))
            report("refused:", error);
        else
            printf("%.4s: %s\n", bodies[i], trommel_outcome_subscriber_count(outcome) ? "a peak" : "calm");
    }

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
