/* Counts the static library's allocations, which the linker's --wrap sends here. */
#include "check.h"

static size_t allocations;

#define COUNTED(type, name, parameters, arguments) \
    type __real_##name parameters;                 \
    type __wrap_##name parameters                  \
    {                                              \
        allocations++;                             \
        return __real_##name arguments;            \
    }

COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *old, size_t size), (old, size))
COUNTED(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size))

static const char filter[] = "region = 'EU' AND qty > 3 AND Body.Order.Total > 10";
static trommel_selector *selector;
static trommel_set *set;
static trommel_engine *engine;
static trommel_message *message;
static trommel_scratch *scratch;

static void one_message(int number)
{
    static char buffer[200];
    trommel_xi xi = TROMMEL_INIT(trommel_xi);
    trommel_publish_options options = TROMMEL_INIT(trommel_publish_options);
    trommel_text route = S("QM2");
    trommel_mqmd md;
    trommel_truth truth;
    const trommel_matches *matches;
    const trommel_outcome *outcome;
    size_t length = put_rfh2(buffer, "<usr><region>EU</region></usr>", "MQSTR");
    length += (size_t)sprintf(buffer + length, "<Order><Total>%d.50</Total></Order>", 1000 + number);
    trommel_mqmd_init(&md);
    memcpy(md.Format, "MQHRF2  ", 8);
    xi.sender.service = S("SHOP");
    options.route = &route;
    options.route_count = 1;

    trommel_message_clear(message);
    OK(trommel_message_set_mq(message, &md, buffer, length, &error));
    OK(trommel_message_set_id(message, S("m"), &error));
    OK(trommel_message_set_topic(message, S("orders/eu"), &error));
    OK(trommel_message_set_integer(message, S("qty"), 5, &error));
    OK(trommel_message_set_xi(message, &xi, &error));

    OK(trommel_selector_evaluate(selector, message, scratch, &truth, &error));
    OK(trommel_selector_evaluate_batch(selector, &message, 1, 1, scratch, &truth, &error));
    OK(trommel_set_match(set, message, scratch, &matches, &error));
    OK(trommel_set_match_batch(set, &message, 1, 1, scratch, &matches, &error));
    CHECK(truth == TROMMEL_TRUE && trommel_matches_count(matches) == 1);
    OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
    OK(trommel_engine_process_with(engine, message, &options, scratch, &outcome, &error));
    OK(trommel_engine_process_batch(engine, &message, 1, scratch, &outcome, &error));
    trommel_put put = TROMMEL_INIT(trommel_put);
    OK(trommel_outcome_put(outcome, 0, message, &put, &md, &error));
    CHECK(trommel_outcome_fate(outcome) == TROMMEL_FATE_DELIVERED);
}

int main(void)
{
    trommel_subscription wanted = subscription_to("desk", "orders/#", filter);
    wanted.correl_id = S("desk");
    engine = new_engine("content_filtering.enabled = true");
    message = new_message("{}");
    scratch = new_scratch();
    OK(trommel_engine_subscribe(engine, &wanted, NULL, &error));
    OK(trommel_selector_compile(S(filter), NULL, &selector, &error));
    OK(trommel_set_new(NULL, &set, &error));
    OK(trommel_set_add(set, S(filter), NULL, 0, NULL, &error));

    one_message(0);
    one_message(1);
    size_t warm = allocations;
    for (int i = 2; i < 100; i++)
        one_message(i);
    CHECK(warm > 0 && allocations == warm);

    trommel_engine_free(engine);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_selector_free(selector);
    trommel_set_free(set);
    puts("ok");
}
