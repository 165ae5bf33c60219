/* Retained publications and levels. */
#include "check.h"

static void retain(const trommel_engine *engine, const char *envelope, uint32_t level, uint32_t is_held)
{
    trommel_message *message = new_message(envelope);
    trommel_scratch *scratch = new_scratch();
    const trommel_outcome *outcome;
    OK(trommel_message_set_retain(message, 1, &error));
    OK(trommel_message_set_pub_level(message, level, &error));
    OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
    CHECK(trommel_outcome_retains(outcome) == is_held);
    OK(trommel_engine_retain(engine, message, outcome, &error));
    trommel_scratch_free(scratch);
    trommel_message_free(message);
}

int main(void)
{
    trommel_engine *engine = new_engine("subscription = [{ id = 'I', topic = 'a/y', sub_level = 9 }]");
    trommel_replay *replay;
    retain(engine, "{\"topic\":\"a/x\",\"body\":\"<x/>\"}", 9, 1);
    retain(engine, "{\"topic\":\"a/y\"}", 9, 0);
    retain(engine, "{\"topic\":\"a/y\"}", 8, 1);

    OK(trommel_engine_replay(engine, subscribe(engine, "S", "a/#", NULL), &replay, &error));
    CHECK(trommel_replay_count(replay) == 2);
    trommel_message *copy;
    const trommel_outcome *outcome;
    trommel_mqmd md;
    const void *bytes;
    size_t length;
    trommel_mqmd_init(&md);
    OK(trommel_replay_get(replay, 0, &copy, &outcome, &error));
    EQUAL(names_in(outcome), "S ");
    OK(trommel_outcome_put_bytes(outcome, 0, copy, &md, &bytes, &length, &error));
    trommel_message *arrived;
    OK(trommel_message_new(&arrived, &error));
    OK(trommel_message_set_mq(arrived, &md, bytes, length, &error));
    CHECK(evaluate("MQIsRetained AND MQTopicString = 'a/x'", arrived) == TROMMEL_TRUE);
    trommel_message_free(arrived);
    trommel_message_free(copy);
    FAILS(trommel_engine_abandon(engine, replay, &error), TROMMEL_REFUSED, 2526, "");
    trommel_replay_free(replay);
    EQUAL(publish(engine, "{\"topic\":\"a/x\"}"), "");

    trommel_subscription asking = subscription_to("R", "a/#", NULL);
    uint64_t id;
    size_t cleared;
    asking.flags = TROMMEL_SUBSCRIPTION_ON_REQUEST;
    OK(trommel_engine_subscribe(engine, &asking, &id, &error));
    OK(trommel_engine_request(engine, id, &replay, &error));
    CHECK(trommel_replay_count(replay) == 2);
    trommel_replay_free(replay);
    OK(trommel_engine_clear_retained(engine, S("a/#"), &cleared, &error));
    FAILS(trommel_engine_request(engine, id, &replay, &error), TROMMEL_REFUSED, 2437, "");
    CHECK(cleared == 2 && replay == NULL);

    trommel_engine_free(engine);
    puts("ok");
}
