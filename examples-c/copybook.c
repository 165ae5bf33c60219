/* Filters a mainframe's record by its COBOL copybook, which data/customers.toml names. */
#include "example.h"

static unsigned char record[] = {
    0xF0, 0xF0, 0xF4, 0xF7, 0xF1, 0xF1,                                     /* CUSTOMER-ID 4711 */
    0xD4, 0xDC, 0x93, 0x93, 0x85, 0x99, 0x40, 0x40, 0x40, 0x40, 0x40, 0x40, /* NAME */
    0xD6,                                                                   /* STATUS-CODE O */
    0x00, 0x01, 0x25, 0x05, 0x0C,                                           /* BALANCE 1250.50 */
    0x00, 0x01,                                                             /* CARD-COUNT 1 */
    0xE5, 0xC9, 0xE2, 0xC1, 0x07, 0x50, 0x0F,                               /* VISA, 7500 */
};

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;

static void handle(const char *label, size_t length)
{
    /* As MQGET fills it in for a message from z/OS. The Format chooses the model. */
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    memcpy(md.Format, "CUSTREC ", sizeof md.Format);
    md.CodedCharSetId = 37;
    md.Encoding = 785;

    const trommel_outcome *outcome;
    trommel_error *error;
    puts(label);
    if (trommel_message_set_mq(message, &md, record, length, &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error)) {
        report("  refused:", error);
        return;
    }
    for (size_t i = 0; i < trommel_outcome_subscriber_count(outcome); i++)
        printf("  for %s\n", trommel_outcome_subscriber_name(outcome, i, NULL));
    for (size_t i = 0; i < trommel_outcome_error_count(outcome); i++)
        report("  skipped:", trommel_outcome_error(outcome, i));
}

int main(void)
{
    MUST(trommel_engine_open(DATA "customers.toml", &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    handle("the whole record", sizeof record);
    handle("cut short", 22);
    record[20] = 0xA1;
    handle("with a balance that is no packed number", sizeof record);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
