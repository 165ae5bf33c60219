/* Hosts that do awkward things: freeing in any order, calling back in, forking, small stacks. */
#include "check.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static const char filtering[] = "[content_filtering]\nenabled = true\nevaluation_threads = 2";
static const char nine[] = "{\"topic\":\"a\",\"body\":\"<a>9</a>\"}";

static void handles_are_freed_in_every_order(void)
{
    for (int order = 0; order < 24; order++) {
        trommel_engine *engine = new_engine("");
        trommel_message *messages[] = {new_message(nine), NULL};
        trommel_scratch *scratch = new_scratch();
        trommel_provider *provider;
        const trommel_outcome *outcomes[2];
        messages[1] = messages[0];
        OK(trommel_provider_new(S("p"), 2, 2, &provider, &error));
        OK(trommel_engine_attach(engine, provider, &error));
        subscribe(engine, "big", "a", "Body.a > 5");
        OK(trommel_engine_process_batch(engine, messages, 2, scratch, outcomes, &error));

        int left[] = {0, 1, 2, 3};
        for (int count = 4, digits = order; count > 0; digits /= count--) {
            switch (left[digits % count]) {
            case 0: trommel_engine_free(engine); break;
            case 1: trommel_message_free(messages[0]); break;
            case 2: trommel_provider_free(provider); break;
            default: trommel_scratch_free(scratch); scratch = NULL;
            }
            left[digits % count] = left[count - 1];
            if (scratch)
                EQUAL(names_in(outcomes[1]), "big ");
        }
    }
}

struct interrupted {
    trommel_engine *engine;
    trommel_scratch *scratch;
    trommel_message *message;
    int calls;
};

static void *use_the_busy_scratch(void *context)
{
    struct interrupted *call = context;
    const trommel_outcome *outcome;
    FAILS(trommel_engine_process(call->engine, call->message, call->scratch, &outcome, &error),
          TROMMEL_IN_USE, 2219, "scratch");
    CHECK(outcome == NULL);
    return NULL;
}

static void call_back_in(void *context, trommel_log_level level, const char *text)
{
    struct interrupted *call = context;
    trommel_engine_options empty = TROMMEL_INIT(trommel_engine_options);
    pthread_t other;
    CHECK(level == TROMMEL_LOG_WARNING && !strstr(text, "secret") && call->calls++ == 0);

    use_the_busy_scratch(call);
    CHECK(!pthread_create(&other, NULL, use_the_busy_scratch, call) && !pthread_join(other, NULL));
    FAILS(trommel_log_set_callback(level, NULL, NULL, &error), TROMMEL_IN_USE, 2219, "callback");
    trommel_scratch_free(call->scratch);
    trommel_engine_free(call->engine);

    EQUAL(publish(call->engine, "{\"topic\":\"a\",\"body\":\"<\"}"), "2554");
    OK(trommel_engine_unsubscribe(call->engine, subscribe(call->engine, "brief", "a", NULL), &error));
    empty.config_text = trommel_str("# no definitions");
    OK(trommel_engine_reload(call->engine, &empty, &error));
}

static void a_callback_calls_back_in(void)
{
    struct interrupted call = {new_engine(filtering), new_scratch(),
                               new_message("{\"topic\":\"a\",\"body\":\"<a>secret\"}"), 0};
    const trommel_outcome *outcome;
    subscribe(call.engine, "big", "a", "Body.a > 5");
    OK(trommel_log_set_callback(TROMMEL_LOG_WARNING, call_back_in, &call, &error));
    CHECK(trommel_engine_process(call.engine, call.message, call.scratch, &outcome, NULL) == TROMMEL_REFUSED);
    OK(trommel_log_set_callback(TROMMEL_LOG_WARNING, NULL, NULL, &error));
    CHECK(call.calls == 1);
    EQUAL(names_in(outcome), "2554");
    trommel_engine_free(call.engine);
    trommel_scratch_free(call.scratch);
    trommel_message_free(call.message);
}

static void a_child_uses_what_had_threads_before_the_fork(void)
{
    trommel_engine *engine = new_engine(filtering);
    trommel_scratch *scratch = new_scratch();
    trommel_message *messages[64];
    const trommel_outcome *outcomes[64];
    const trommel_matches *results[64];
    trommel_set *set;
    pid_t child = -1;
    int status;
    for (size_t i = 0; i < 64; i++)
        messages[i] = i ? messages[0] : new_message(nine);
    subscribe(engine, "big", "a", "Body.a > 5");
    OK(trommel_set_new(NULL, &set, &error));
    OK(trommel_set_add(set, S("Body.a > 5"), NULL, 0, NULL, &error));

    for (int round = 0; round < 2; round++) {
        if (round == 1) {
            CHECK((child = fork()) >= 0);
            alarm(child == 0 ? 120 : 0); /* A child that waits for the parent's threads fails. */
        }
        OK(trommel_engine_process_batch(engine, messages, 64, scratch, outcomes, &error));
        EQUAL(names_in(outcomes[63]), "big ");
        OK(trommel_set_match_batch(set, messages, 64, 2, scratch, results, &error));
        CHECK(trommel_matches_count(results[63]) == 1);
    }
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
    trommel_set_free(set);
    trommel_message_free(messages[0]);
    /* The child leaks its pools on purpose, and exec spares it a leak check. */
    if (child == 0)
        CHECK(execlp("true", "true", (char *)NULL) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static char *nested(const char *before, const char *middle, const char *after, size_t depth)
{
    char *text = malloc(depth * (strlen(before) + strlen(after)) + strlen(middle) + 1), *end = text;
    for (size_t i = 0; i < 2 * depth + 1; i++)
        end = stpcpy(end, i < depth ? before : i == depth ? middle : after);
    return text;
}

static void *deep_input(void *unused)
{
    trommel_message *message = new_message("{}");
    trommel_selector *selector;
    char *report;
    char *deep[] = {nested("(", "Body.a IS NULL", " OR TRUE)", 95), nested("<a>", "", "</a>", 250),
                    nested("(", "a", ")", 5000), nested("<a>", "", "</a>", 100000)};
    OK(trommel_message_set_body(message, deep[1], strlen(deep[1]), &error));
    CHECK(evaluate(deep[0], message) == TROMMEL_TRUE);
    OK(trommel_selector_compile(S(deep[0]), NULL, &selector, &error));
    OK(trommel_selector_explain(selector, message, TROMMEL_FORMAT_JSON, &report, &error));
    trommel_string_free(report);
    trommel_selector_free(selector);

    FAILS(trommel_selector_compile(S(deep[2]), NULL, &selector, &error), TROMMEL_SELECTOR_ERROR, 2459, "nest");
    OK(trommel_message_set_body(message, deep[3], strlen(deep[3]), &error));
    CHECK(evaluate(deep[0], message) == TROMMEL_FAILED);
    for (size_t i = 0; i < COUNT(deep); i++)
        free(deep[i]);
    trommel_message_free(message);
    return unused;
}

static void deep_input_on_a_small_stack(void)
{
    pthread_attr_t small;
    pthread_t thread;
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 << 10));
    CHECK(!pthread_create(&thread, &small, deep_input, NULL) && !pthread_join(thread, NULL));
}

int main(void)
{
    handles_are_freed_in_every_order();
    a_callback_calls_back_in();
    a_child_uses_what_had_threads_before_the_fork();
    deep_input_on_a_small_stack();
    puts("ok");
}
