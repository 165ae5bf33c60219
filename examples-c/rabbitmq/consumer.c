/*
 * An ordinary rabbitmq-c consumer that asks trommel, in-process, who gets each message:
 *
 *     consumer URL QUEUE CONFIG [COUNT]
 *
 *     cc consumer.c $(pkg-config --cflags --libs trommel librabbitmq)
 *
 * It rejects a message that cannot be decided, so give the queue a dead-letter exchange.
 */
#include <string.h>
#include <trommel.h>

#include "broker.h"

#define TOPIC_HEADER "x-trommel-topic"

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;

static trommel_text text_of(amqp_bytes_t bytes)
{
    return trommel_strn(bytes.len ? bytes.bytes : "", bytes.len);
}

static trommel_domain domain_of(const amqp_basic_properties_t *properties)
{
    char type[256] = "";
    if (properties->_flags & AMQP_BASIC_CONTENT_TYPE_FLAG)
        snprintf(type, sizeof type, "%.*s", (int)properties->content_type.len,
                 text_of(properties->content_type).data);
    return strstr(type, "json") ? TROMMEL_DOMAIN_JSON : TROMMEL_DOMAIN_DEFAULT;
}

static trommel_status set_header(const amqp_table_entry_t *header, trommel_error **error)
{
    trommel_text name = text_of(header->key);
    const amqp_field_value_t *is = &header->value;
    switch (is->kind) {
    case AMQP_FIELD_KIND_UTF8:
        if (name.length == strlen(TOPIC_HEADER) && !memcmp(name.data, TOPIC_HEADER, name.length))
            return trommel_message_set_topic(message, text_of(is->value.bytes), error);
        return trommel_message_set_string(message, name, text_of(is->value.bytes), error);
    case AMQP_FIELD_KIND_BOOLEAN:
        return trommel_message_set_boolean(message, name, is->value.boolean != 0, error);
    case AMQP_FIELD_KIND_I8:
        return trommel_message_set_integer(message, name, is->value.i8, error);
    case AMQP_FIELD_KIND_I16:
        return trommel_message_set_integer(message, name, is->value.i16, error);
    case AMQP_FIELD_KIND_I32:
        return trommel_message_set_integer(message, name, is->value.i32, error);
    case AMQP_FIELD_KIND_I64:
        return trommel_message_set_integer(message, name, is->value.i64, error);
    case AMQP_FIELD_KIND_F32:
        return trommel_message_set_double(message, name, is->value.f32, error);
    case AMQP_FIELD_KIND_F64:
        return trommel_message_set_double(message, name, is->value.f64, error);
    default:
        return TROMMEL_OK;
    }
}

/* The body is borrowed, not copied. Returns whether the message was decided. */
static int handle(const char *queue, const amqp_message_t *delivered)
{
    const amqp_basic_properties_t *properties = &delivered->properties;
    int headers = properties->_flags & AMQP_BASIC_HEADERS_FLAG ? properties->headers.num_entries : 0;
    const trommel_outcome *outcome = NULL;
    trommel_error *error = NULL;

    amqp_bytes_t body = delivered->body;
    int failed = trommel_message_set_body(message, body.bytes, body.len, &error)
        || trommel_message_set_queue(message, trommel_str(queue), &error)
        || trommel_message_set_domain(message, domain_of(properties), &error);
    for (int i = 0; i < headers && !failed; i++)
        failed = set_header(&properties->headers.entries[i], &error);
    failed = failed || trommel_engine_process(engine, message, scratch, &outcome, &error);

    print_id(properties);
    if (failed) {
        printf(" is rejected: %s\n", trommel_reason_name(trommel_error_reason(error)));
    } else {
        size_t count = trommel_outcome_put_count(outcome);
        fputs(count ? " is for" : " is for nobody", stdout);
        for (size_t i = 0; i < count && !failed; i++) {
            trommel_put put = TROMMEL_INIT(trommel_put);
            trommel_mqmd md;
            trommel_mqmd_init(&md);
            failed = trommel_outcome_put(outcome, i, message, &put, &md, &error);
            printf(" %s", failed ? "?" : put.queue.data); /* a real consumer publishes here */
        }
        putchar('\n');
    }
    fflush(stdout);
    trommel_error_free(error);
    trommel_message_clear(message);
    return !failed;
}

int main(int argc, char **argv)
{
    trommel_error *error;
    long count = argc == 5 ? atol(argv[4]) : -1;
    if (argc != 4 && count < 1) {
        fputs("usage: consumer URL QUEUE CONFIG [COUNT]\n", stderr);
        return 2;
    }
    if (trommel_engine_open(argv[3], &engine, &error) || trommel_scratch_new(&scratch, &error)
        || trommel_message_new(&message, &error)) {
        fprintf(stderr, "%s\n", trommel_error_rendered(error));
        return 1;
    }
    amqp_connection_state_t broker = open_broker(argv[1]);
    amqp_basic_qos(broker, CHANNEL, 0, 256, 0);
    check_reply(amqp_get_rpc_reply(broker), "set the prefetch");
    amqp_basic_consume(broker, CHANNEL, amqp_cstring_bytes(argv[2]), amqp_empty_bytes, 0, 0, 0,
                       amqp_empty_table);
    check_reply(amqp_get_rpc_reply(broker), "consume");

    for (long done = 0; count < 0 || done < count; done++) {
        amqp_envelope_t envelope;
        amqp_maybe_release_buffers(broker);
        check_reply(amqp_consume_message(broker, &envelope, NULL, 0), "receive");
        if (handle(argv[2], &envelope.message))
            check_status(amqp_basic_ack(broker, CHANNEL, envelope.delivery_tag, 0), "acknowledge");
        else
            check_status(amqp_basic_reject(broker, CHANNEL, envelope.delivery_tag, 0), "reject");
        amqp_destroy_envelope(&envelope);
    }

    close_broker(broker);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
