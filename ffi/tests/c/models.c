/* Models for a selector and an engine, and every misuse of the builder. */
#include "check.h"
#include <pthread.h>

static trommel_builder *kept;
static int calls;

static void *from_another_thread(void *builder)
{
    FAILS(trommel_builder_open(builder, S("a"), &error), TROMMEL_INVALID_ARGUMENT, 0, "this thread");
    return NULL;
}

/* The body's first letter says what to do. */
static trommel_status parse(void *context, const uint8_t *body, size_t length, int32_t ccsid,
                            int32_t encoding, trommel_builder *tree)
{
    pthread_t thread;
    CHECK(context == &calls && length > 0);
    calls++;
    if (kept)
        FAILS(trommel_builder_close(kept, &error), TROMMEL_INVALID_ARGUMENT, 0, "`builder`");
    kept = tree;
    switch (body[0]) {
    case 'c': trommel_builder_close(tree, NULL); break;
    case 'o': trommel_builder_open(tree, S("R"), NULL); break;
    case 'n': trommel_builder_add_integer(tree, S(NULL), 1, NULL); break;
    case 'u': trommel_builder_add_text(tree, S("a"), TROMMEL_FIELD_CHARACTER, S("\xFF"), NULL); break;
    case 'k': trommel_builder_add_text(tree, S("a"), 99, S("1"), NULL); break;
    case 'p': trommel_builder_add_bytes(tree, S("a"), NULL, 3, NULL); break;
    case 'd': while (trommel_builder_open(tree, S("R"), NULL) == TROMMEL_OK) {} break;
    case 'f': trommel_builder_fail(tree, 7, S("no header"), NULL); break;
    case 'r': return TROMMEL_NO_MESSAGE;
    default:
        CHECK(!pthread_create(&thread, NULL, from_another_thread, tree) && !pthread_join(thread, NULL));
        OK(trommel_builder_open(tree, S("R"), &error));
        OK(trommel_builder_add_integer(tree, S("ccsid"), ccsid, &error));
        OK(trommel_builder_add_integer(tree, S("encoding"), encoding, &error));
        OK(trommel_builder_add_double(tree, S("real"), 0.5, &error));
        OK(trommel_builder_add_boolean(tree, S("flag"), true, &error));
        OK(trommel_builder_add_bytes(tree, S("raw"), body, length, &error));
        OK(trommel_builder_add_text(tree, S("sum"), TROMMEL_FIELD_DECIMAL, S("-12.50"), &error));
        OK(trommel_builder_add_text(tree, S("day"), TROMMEL_FIELD_DATE, S("2024-02-29"), &error));
        OK(trommel_builder_add_text(tree, S("none"), TROMMEL_FIELD_NULL, S(""), &error));
        OK(trommel_builder_add_text(tree, S("bad"), TROMMEL_FIELD_DECIMAL, S("x"), &error));
        OK(trommel_builder_close(tree, &error));
    }
    return TROMMEL_OK;
}

static trommel_parser parser;

static trommel_engine_options with_parser(const char *config)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    parser = (trommel_parser)TROMMEL_INIT(trommel_parser);
    parser.model = S("mine");
    parser.callback = parse;
    parser.context = &calls;
    options.config_text = S(config);
    options.parsers = &parser;
    options.parser_count = 1;
    return options;
}

/* The truth's first letter, or the error. */
static const char *answer(const char *text, const char *model, const char *body)
{
    static char shown[400];
    trommel_engine_options options =
        with_parser("model = [{ name = 'csv', kind = 'delimited', ccsid = 819 }]");
    trommel_settings settings = TROMMEL_INIT(trommel_settings);
    trommel_message *message = new_message("{\"md\":{\"CodedCharSetId\":500,\"Encoding\":785}}");
    trommel_scratch *scratch = new_scratch();
    trommel_models *models;
    trommel_selector *selector;
    trommel_truth truth;
    trommel_error *failure = NULL;
    OK(trommel_models_new(&options, &models, &error));
    settings.models = models;
    OK(trommel_selector_compile(S(text), NULL, &selector, &error));
    OK(trommel_selector_configure(selector, &settings, &error));
    trommel_models_free(models);
    OK(trommel_message_set_body(message, body, strlen(body), &error));
    OK(trommel_message_set_model(message, S(model), &error));
    if (trommel_selector_evaluate(selector, message, scratch, &truth, &failure))
        snprintf(shown, sizeof shown, "%d %s", (int)trommel_error_reason(failure), trommel_error_text(failure));
    else
        strcpy(shown, truth == TROMMEL_TRUE ? "t" : "f");
    trommel_error_free(failure);
    trommel_selector_free(selector);
    trommel_scratch_free(scratch);
    trommel_message_free(message);
    return shown;
}

static void selectors(void)
{
    EQUAL(answer("Body.csv.record[2].field2 = 'd'", "csv", "a,b\nc,d"), "t");
    EQUAL(answer("Body.R.ccsid = 500 AND Body.R.encoding = 785 AND Body.R.real = 0.5 AND Body.R.flag"
                 " AND Body.R.raw = X'41' AND Body.R.sum = -12.5 AND Body.R.day = DATE '2024-02-29'"
                 " AND Body.R.none IS NULL", "mine", "A"), "t");
    CONTAINS(answer("Body.R.bad > 1", "mine", "A"), "2551 ");
    CONTAINS(answer("Body.R.a > 1", "mnie", "A"), "2554 ");

    const char *misuses[][2] = {
        {"c", "none is open"}, {"o", "leaves a group open"}, {"n", "name"}, {"u", "UTF-8"},
        {"k", "field_type"}, {"p", "`bytes`"}, {"d", "limit `depth`"}, {"f", "byte 7: no header"},
        {"r", "parser returns"},
    };
    for (size_t i = 0; i < COUNT(misuses); i++) {
        const char *shown = answer("Body.R.a > 1", "mine", misuses[i][0]);
        CONTAINS(shown, "2554 ");
        CONTAINS(shown, misuses[i][1]);
    }
    FAILS(trommel_builder_open(kept, S("a"), &error), TROMMEL_INVALID_ARGUMENT, 0, "`builder`");
}

static void engines(void)
{
    trommel_engine_options options = with_parser("content_filtering.enabled = true");
    trommel_engine *engine;
    OK(trommel_engine_new(&options, &engine, &error));
    subscribe(engine, "all", "#", NULL);
    calls = 0;
    EQUAL(publish(engine, "{\"topic\":\"a\",\"model\":\"mine\",\"body\":\"A\"}"), "all ");
    CHECK(calls == 0);
    subscribe(engine, "flag", "#", "Body.R.flag");
    subscribe(engine, "sum", "a", "Body.R.sum < 0");
    EQUAL(publish(engine, "{\"topic\":\"a\",\"model\":\"mine\",\"body\":\"A\"}"), "all flag sum ");
    CHECK(calls == 1);
    trommel_engine_free(engine);

    parser.callback = NULL;
    FAILS(trommel_engine_new(&options, &engine, &error), TROMMEL_INVALID_ARGUMENT, 0, "callback");
}

int main(void)
{
    selectors();
    engines();
    puts("ok");
}
