/* Messages: every key of the envelope, MQMDs of both versions, and message files. */
#include "check.h"

static void properties_of_every_type(void)
{
    trommel_message *message = new_message("{}");
    OK(trommel_message_set_string(message, S("region"), trommel_strn("EUROPE", 2), &error));
    OK(trommel_message_set_integer(message, S("usr.qty"), INT64_MAX, &error));
    OK(trommel_message_set_double(message, S("price"), 9.5, &error));
    OK(trommel_message_set_boolean(message, S("vip"), 7, &error));
    OK(trommel_message_set_bytes(message, S("key"), "\x0a\xfc", 2, &error));
    OK(trommel_message_set_string(message, S("gone"), S("x"), &error));
    OK(trommel_message_set_null(message, S("gone"), &error));
    CHECK(evaluate("region = 'EU' AND qty = 9223372036854775807 AND price = 9.5 AND vip"
                   " AND key = \"0x0AFC\" AND gone IS NULL", message) == TROMMEL_TRUE);

    FAILS(trommel_message_set_null(message, S(""), &error), TROMMEL_INVALID_ARGUMENT, 2442, "empty");
    FAILS(trommel_message_set_null(message, S("a\xff"), &error), TROMMEL_INVALID_ARGUMENT, 0, "UTF-8");
    trommel_message_clear(message);
    CHECK(evaluate("region = 'EU'", message) == TROMMEL_UNKNOWN);
    trommel_message_free(message);
}

static void a_body_in_each_domain(void)
{
    static const char body[] = "{\"qty\":5}";
    trommel_message *message = new_message("{}");
    size_t length;
    OK(trommel_message_set_body(message, body, strlen(body), &error));
    CHECK(trommel_message_buffer(message, &length) == body && length == strlen(body));
    CHECK(evaluate("Root.JSON.Data.qty = 5", message) != TROMMEL_TRUE);
    OK(trommel_message_set_domain(message, TROMMEL_DOMAIN_JSON, &error));
    CHECK(evaluate("Root.JSON.Data.qty = 5", message) == TROMMEL_TRUE);
    OK(trommel_message_set_domain(message, TROMMEL_DOMAIN_BLOB, &error));
    CHECK(evaluate("Root.BLOB.BLOB IS NOT NULL", message) == TROMMEL_TRUE);
    trommel_message_free(message);
}

static void labels_and_addresses(void)
{
    trommel_message *message = new_message("{\"id\":\"m1\"}");
    trommel_xi xi = TROMMEL_INIT(trommel_xi);
    size_t length;
    EQUAL(trommel_message_id(message, NULL), "m1");
    OK(trommel_message_set_id(message, trommel_strn(trommel_message_id(message, NULL), 1), &error));
    CHECK(!strcmp(trommel_message_id(message, &length), "m") && length == 1);
    OK(trommel_message_set_queue(message, S("ORDERS.IN"), &error));
    OK(trommel_message_set_exchange(message, S("prices"), &error));
    OK(trommel_message_set_routing_key(message, S("Widget"), &error));
    xi.qos = TROMMEL_QOS_EOIO;
    xi.context = S("ORDERS1");
    xi.sender.service = S("SHOP");
    OK(trommel_message_set_xi(message, &xi, &error));
    xi.site = 99;
    FAILS(trommel_message_set_xi(message, &xi, &error), TROMMEL_INVALID_ARGUMENT, 0, "`site`");
    FAILS(trommel_message_set_envelope(message, S("{\"topik\":\"a\"}"), &error),
          TROMMEL_INVALID_ARGUMENT, 0, "did you mean `topic`");
    EQUAL(trommel_message_id(message, NULL), "");
    trommel_message_free(message);
}

/* Valgrind sees any access past the 324 bytes. */
static void a_version_1_descriptor_is_never_overrun(void)
{
    trommel_message *message = new_message("{}");
    trommel_mqmd md;
    void *short_md = malloc(324);
    trommel_mqmd_init(&md);
    md.Version = 1;
    md.Priority = 7;
    memcpy(short_md, &md, 324);
    OK(trommel_message_set_mq(message, short_md, NULL, 0, &error));
    CHECK(evaluate("JMSPriority = 7", message) == TROMMEL_TRUE);

    md.Version = 2;
    md.Priority = 3;
    OK(trommel_message_set_md(message, &md, &error));
    OK(trommel_message_md(message, short_md, &error));
    memcpy(&md, short_md, 324);
    CHECK(md.Version == 1 && md.Priority == 3);

    OK(trommel_message_set_body(message, "<a/>", 4, &error));
    md.Version = 3;
    FAILS(trommel_message_set_mq(message, &md, "<b/>", 4, &error), TROMMEL_INVALID_ARGUMENT, 2026, "Version");
    CHECK(trommel_message_buffer(message, NULL) == NULL);
    free(short_md);
    trommel_message_free(message);
}

static void a_file_is_read_as_mqget_reads_a_queue(void)
{
    const char *path = write_file("two.jsonl", "{\"topic\":\"a/b\",\"properties\":{\"name\":\"R&D <1>\"},"
                                  "\"queue\":\"IN\",\"domain\":\"json\",\"body\":\"[5]\"}\n{\"bodi\":1}\n{\"id\":\"last\"}\n");
    trommel_message *message = new_message("{}");
    trommel_reader *reader;
    trommel_mqmd md;
    size_t length;
    trommel_mqmd_init(&md);
    OK(trommel_reader_open(path, &reader, &error));
    FAILS(trommel_reader_get(reader, &md, NULL, 0, &length, &error), TROMMEL_BUFFER_TOO_SMALL, 2080, "");
    char *buffer = malloc(length);
    OK(trommel_reader_get(reader, &md, buffer, length, &length, &error));
    OK(trommel_message_set_mq(message, &md, buffer, length, &error));
    CHECK(evaluate("name = 'R&D <1>' AND mqps.Top = 'a/b'", message) == TROMMEL_TRUE);
    CHECK(evaluate("Root.JSON.Data.Item[1] = 5", message) == TROMMEL_TRUE);
    EQUAL(trommel_reader_queue(reader, NULL), "IN");

    FAILS(trommel_reader_next(reader, message, &error), TROMMEL_CONTENT_ERROR, 0, "two.jsonl: line 2");
    OK(trommel_reader_next(reader, message, &error));
    CHECK(trommel_reader_queue(reader, NULL) == NULL);
    FAILS(trommel_reader_next(reader, message, &error), TROMMEL_NO_MESSAGE, 2033, "");
    trommel_reader_free(reader);
    EQUAL(trommel_message_id(message, NULL), "last");

    FAILS(trommel_reader_open("no-such-file", &reader, &error), TROMMEL_FILE_ERROR, 0, "no-such-file");
    CHECK(reader == NULL);
    FAILS(trommel_reader_open(DATA, &reader, &error), TROMMEL_FILE_ERROR, 0, "folder");
    free(buffer);
    trommel_message_free(message);
}

static void names_and_version(void)
{
    EQUAL(trommel_reason_name(TROMMEL_RC_NONE), "MQRC_NONE");
    EQUAL(trommel_reason_name(TROMMEL_RC_Q_FULL), "MQRC_Q_FULL");
    EQUAL(trommel_reason_name(TROMMEL_RC_SELECTOR_SYNTAX_ERROR), "MQRC_SELECTOR_SYNTAX_ERROR");
    EQUAL(trommel_reason_name(TROMMEL_RC_PUBLICATION_FAILURE), "MQRC_PUBLICATION_FAILURE");
    EQUAL(trommel_reason_name(TROMMEL_RC_SELECTION_NOT_AVAILABLE), "MQRC_SELECTION_NOT_AVAILABLE");
    EQUAL(trommel_reason_name(TROMMEL_RC_CONTENT_ERROR), "MQRC_CONTENT_ERROR");
    EQUAL(trommel_reason_name(-1), "");

    unsigned major, minor, patch;
    CHECK(sscanf(trommel_version(), "%u.%u.%u", &major, &minor, &patch) == 3);
    CHECK(major * 10000 + minor * 100 + patch == trommel_version_number());
}

int main(void)
{
    properties_of_every_type();
    a_body_in_each_domain();
    labels_and_addresses();
    a_version_1_descriptor_is_never_overrun();
    a_file_is_read_as_mqget_reads_a_queue();
    names_and_version();
    puts("ok");
}
