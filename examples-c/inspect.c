/* Reads values from a message, lists an engine's subscriptions, and asks why one missed. */
#include "example.h"

static void show(const char *label, const trommel_value *value)
{
    if (value->kind == TROMMEL_VALUE_STRING)
        printf("%s = '%s'\n", label, value->text.data);
    else if (value->kind == TROMMEL_VALUE_DOUBLE)
        printf("%s = %g\n", label, value->real);
    else if (value->kind == TROMMEL_VALUE_INTEGER || value->kind == TROMMEL_VALUE_BOOLEAN)
        printf("%s = %lld\n", label, (long long)value->integer);
    else
        printf("%s has no value to print\n", label);
}

int main(void)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_engine *engine;
    trommel_message *message;
    trommel_scratch *scratch;
    trommel_selector *amount;
    const trommel_outcome *outcome;
    options.config_text = trommel_str(
        "counters.subscriptions = true\n"
        "subscription = [{ id = 'audit' }, { id = 'us-desk', selector = \"region = 'US'\" }]");
    MUST(trommel_engine_new(&options, &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));
    MUST(trommel_message_set_envelope(message, trommel_str(
        "{\"topic\":\"payments/de\",\"properties\":{\"region\":\"EU\",\"tries\":2},"
        "\"body\":\"<Payment><Amount>19.99</Amount></Payment>\"}"), &error));

    trommel_value value = TROMMEL_INIT(trommel_value);
    MUST(trommel_message_topic(message, scratch, &value, &error));
    show("the topic", &value);
    MUST(trommel_message_property(message, trommel_str("region"), scratch, &value, &error));
    show("its region", &value);
    MUST(trommel_selector_compile(trommel_str("Body.Payment.Amount"), NULL, &amount, &error));
    MUST(trommel_selector_value(amount, message, scratch, &value, &error));
    show("its amount", &value);
    for (size_t i = 0; trommel_message_property_at(message, i, scratch, &value, NULL) == TROMMEL_OK; i++)
        show(value.name.data, &value);

    trommel_subscriptions *all;
    MUST(trommel_engine_process(engine, message, scratch, &outcome, &error));
    MUST(trommel_engine_subscriptions(engine, &all, &error));
    for (size_t i = 0; i < trommel_subscriptions_count(all); i++) {
        trommel_subscription_info info = TROMMEL_INIT(trommel_subscription_info);
        MUST(trommel_subscriptions_get(all, i, &info, &error));
        printf("%s on %s has matched %llu\n", info.name.data, info.topic.data, (unsigned long long)info.matched);
    }

    char *why;
    MUST(trommel_engine_explain_with(engine, message, TROMMEL_FOCUS_SUBSCRIPTION, trommel_str("us-desk"),
                                     TROMMEL_FORMAT_TEXT, &why, &error));
    fputs(why, stdout);

    trommel_string_free(why);
    trommel_subscriptions_free(all);
    trommel_selector_free(amount);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
