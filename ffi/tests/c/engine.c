/* The engine: verdicts, error policies, batches, reloading and counters. */
#include "check.h"

static const char good[] = "{\"topic\":\"a\",\"body\":\"<a>9</a>\"}";
static const char cut[] = "{\"topic\":\"a\",\"body\":\"<a>9\"}";
static const char comma[] = "{\"topic\":\"a\",\"body\":\"<a>12,5</a>\"}";

static void content_filtering_is_off_in_a_new_engine(void)
{
    trommel_subscription wanted = subscription_to("big", "a", "Body.a > 5");
    trommel_engine *engine;
    uint64_t id;
    OK(trommel_engine_new(NULL, &engine, &error));
    FAILS(trommel_engine_subscribe(engine, &wanted, &id, &error), TROMMEL_REFUSED, 2551, "content_filtering");
    CHECK(id == 0);
    id = subscribe(engine, "plain", "a", "qty IS NULL");
    EQUAL(publish(engine, cut), "plain ");
    OK(trommel_engine_unsubscribe(engine, id, &error));
    FAILS(trommel_engine_unsubscribe(engine, id, &error), TROMMEL_NOT_FOUND, 2428, "");
    EQUAL(publish(engine, good), "");
    trommel_engine_free(engine);
}

static void verdicts_and_policies(void)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_message *messages[] = {new_message(cut), new_message(comma), new_message(good)};
    trommel_scratch *scratch = new_scratch();
    const trommel_outcome *outcomes[3];
    trommel_engine *engine;
    char *json;
    options.flags = TROMMEL_ENGINE_CONTENT_FILTERING;
    options.evaluation_threads = 2;
    OK(trommel_engine_new(&options, &engine, &error));
    subscribe(engine, "all", NULL, NULL);
    uint64_t big = subscribe(engine, "big", "a", "Body.a > 5");

    FAILS(trommel_engine_process(engine, messages[0], scratch, outcomes, &error), TROMMEL_REFUSED, 2554, "");
    CHECK(trommel_outcome_error_count(outcomes[0]) == 1 && trommel_outcome_subscriber_count(outcomes[0]) == 0);
    CHECK(trommel_outcome_fate(outcomes[0]) == TROMMEL_FATE_REFUSED && !trommel_outcome_put_count(outcomes[0]));
    OK(trommel_engine_process_batch(engine, messages, 3, scratch, outcomes, &error));
    FAILS(trommel_outcome_status(outcomes[0], &error), TROMMEL_REFUSED, 2554, "");
    FAILS(trommel_outcome_status(outcomes[1], &error), TROMMEL_REFUSED, 2551, "");
    OK(trommel_outcome_json(outcomes[2], &json, &error));
    CONTAINS(json, "{\"reason\":0,\"subscribers\":[\"all\",\"big\"],\"errors\":[]");
    trommel_string_free(json);

    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    OK(trommel_engine_counters(engine, &counters, &error));
    CHECK(counters.size == sizeof counters && counters.messages == 4 && counters.refused == 3);
    CHECK(counters.matches == 2 && counters.errors == 3 && trommel_engine_error_count(engine, 2554) == 2);

    options.flags |= TROMMEL_ENGINE_SKIP_CONTENT_ERRORS;
    FAILS(trommel_engine_reload(engine, &options, &error), TROMMEL_INVALID_ARGUMENT, 2046, "needs `config_file`");
    options.config_text = trommel_str("# no definitions");
    OK(trommel_engine_reload(engine, &options, &error));
    EQUAL(publish(engine, cut), "all ");
    EQUAL(publish(engine, comma), "2551");
    options.flags |= TROMMEL_ENGINE_SKIP_EVAL_ERRORS;
    OK(trommel_engine_reload(engine, &options, &error));
    OK(trommel_engine_process(engine, messages[1], scratch, outcomes, &error));
    trommel_error *skipped = trommel_outcome_error(outcomes[0], 0);
    CHECK(trommel_error_reason(skipped) == 2551 && trommel_error_id(skipped) == big);
    EQUAL(trommel_error_code(skipped), "topics");
    EQUAL(trommel_error_subject(skipped), "big");
    CHECK(trommel_outcome_error(outcomes[0], 1) == NULL);
    trommel_error_free(skipped);

    OK(trommel_engine_explain(engine, messages[2], &json, &error));
    CONTAINS(json, "big");
    trommel_string_free(json);
    for (size_t i = 0; i < COUNT(messages); i++)
        trommel_message_free(messages[i]);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}

static void reloading(void)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_engine *engine, *twin = new_engine("{\"subscription\": [{\"id\": \"old\"}]}");
    OK(trommel_engine_open(write_file("old.toml", "[[subscription]]\nid = 'old'\n"), &engine, &error));
    uint64_t hash = trommel_engine_config_hash(engine);
    CHECK(hash == trommel_engine_config_hash(twin));
    subscribe(engine, "mine", "a", NULL);

    options.config_file = write_file("bad.toml", "# A comment\n[[subscription]]\nid = 'new'\nselector = 'a == 1'\n");
    CHECK(trommel_engine_reload(engine, &options, &error) == TROMMEL_FILE_ERROR);
    CHECK(trommel_error_reason(error) == 2551 && trommel_error_line(error) == 2);
    CONTAINS(trommel_error_text(error), "bad.toml");
    CONTAINS(trommel_error_rendered(error), "^^");
    trommel_error_free(error);
    CHECK(trommel_engine_config_hash(engine) == hash);
    EQUAL(publish(engine, good), "old mine ");

    options.config_text = S("[[subscription]]\nid = 'new'");
    FAILS(trommel_engine_reload(engine, &options, &error), TROMMEL_INVALID_ARGUMENT, 0, "not both");
    options.config_file = NULL;
    OK(trommel_engine_reload(engine, &options, &error));
    CHECK(trommel_engine_config_hash(engine) != hash);
    EQUAL(publish(engine, good), "mine new ");
    trommel_engine_free(engine);
    trommel_engine_free(twin);

    FAILS(trommel_engine_open("no-such.toml", &engine, &error), TROMMEL_FILE_ERROR, 0, "no-such.toml");
    CHECK(engine == NULL);
}

static void options_override_the_text(void)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_engine *engine;
    options.config_text = S("content_filtering.enabled = true\nmessages.default_domain = 'xml'");
    options.default_domain = TROMMEL_DOMAIN_JSON;
    OK(trommel_engine_new(&options, &engine, &error));
    subscribe(engine, "json", "a", "Root.JSON.Data.a = 1");
    EQUAL(publish(engine, "{\"topic\":\"a\",\"body\":\"{\\\"a\\\":1}\"}"), "json ");
    trommel_engine_free(engine);
    options.validation_threads = 33;
    FAILS(trommel_engine_new(&options, &engine, &error), TROMMEL_FILE_ERROR, 0, "validation_threads");
}

int main(void)
{
    content_filtering_is_off_in_a_new_engine();
    verdicts_and_policies();
    reloading();
    options_override_the_text();
    puts("ok");
}
