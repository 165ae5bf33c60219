/* Values from headers and from a JSON body. */
#include "check.h"

static trommel_value value;

static trommel_value_kind field(const char *path, const trommel_message *message, trommel_scratch *scratch)
{
    trommel_selector *selector;
    OK(trommel_selector_compile(S(path), NULL, &selector, &error));
    OK(trommel_selector_value(selector, message, scratch, &value, &error));
    trommel_selector_free(selector);
    return value.kind;
}

int main(void)
{
    value.size = sizeof value;
    trommel_scratch *scratch = new_scratch();
    trommel_message *message = new_message("{\"domain\":\"json\",\"body\":\"{\\\"n\\\":7,\\\"x\\\":1.50,\\\"b\\\":true}\"}");
    CHECK(field("Body.Data.n", message, scratch) == TROMMEL_VALUE_INTEGER && value.integer == 7);
    CHECK(field("Body.Data.x", message, scratch) == TROMMEL_VALUE_STRING && !strcmp(value.text.data, "1.50"));
    CHECK(field("Body.Data.b", message, scratch) == TROMMEL_VALUE_BOOLEAN && value.integer == 1);
    CHECK(field("Body.Data.n > 7", message, scratch) == TROMMEL_VALUE_BOOLEAN && value.integer == 0);
    CHECK(field("Body.Data.absent", message, scratch) == TROMMEL_VALUE_NULL && !*value.text.data);
    OK(trommel_message_topic(message, scratch, &value, &error));
    CHECK(value.kind == TROMMEL_VALUE_NULL);

    char buffer[400];
    size_t length = put_rfh2(buffer, "<mqps><Top>a/b</Top></mqps>", "MQHRF2");
    length += put_rfh2(buffer + length, "<usr><ship-to dt='r8'>2.5</ship-to><k dt='bin.hex'>0041</k></usr>", "MQSTR");
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    memcpy(md.Format, "MQHRF2  ", 8);
    OK(trommel_message_set_mq(message, &md, buffer, length, &error));
    OK(trommel_message_topic(message, scratch, &value, &error));
    EQUAL(value.text.data, "a/b");
    OK(trommel_message_property(message, S("usr.ship-to"), scratch, &value, &error));
    CHECK(value.kind == TROMMEL_VALUE_DOUBLE && value.real == 2.5);
    OK(trommel_message_property(message, S("k"), scratch, &value, &error));
    CHECK(value.kind == TROMMEL_VALUE_BYTES && value.text.length == 2 && value.text.data[1] == 'A');
    FAILS(trommel_message_property_at(message, 3, scratch, &value, &error), TROMMEL_NOT_FOUND, 2471, "");

    OK(trommel_message_set_mq(message, &md, buffer, put_rfh2(buffer, "<usr><k>", "MQSTR"), &error));
    FAILS(trommel_message_property(message, S("k"), scratch, &value, &error), TROMMEL_CONTENT_ERROR, 2554, "");

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    puts("ok");
}
