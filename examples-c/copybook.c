/* Filters a mainframe's record by its COBOL copybook, which data/customers.toml names. */
#include "handle.h"

static unsigned char record[] = {
    0xF0, 0xF0, 0xF4, 0xF7, 0xF1, 0xF1,                                     /* CUSTOMER-ID 4711 */
    0xD4, 0xDC, 0x93, 0x93, 0x85, 0x99, 0x40, 0x40, 0x40, 0x40, 0x40, 0x40, /* NAME */
    0xD6,                                                                   /* STATUS-CODE O */
    0x00, 0x01, 0x25, 0x05, 0x0C,                                           /* BALANCE 1250.50 */
    0x00, 0x01,                                                             /* CARD-COUNT 1 */
    0xE5, 0xC9, 0xE2, 0xC1, 0x07, 0x50, 0x0F,                               /* VISA, 7500 */
};

static bool mqput(trommel_put *put, trommel_mqmd *md)
{
    printf("  for %s, as %.7s\n", put->name.data, md->Format);
    return true;
}

static void receive(const char *label, size_t length)
{
    /* As MQGET fills it in for a message from z/OS. The Format chooses the model. */
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    memcpy(md.Format, "CUSTREC ", sizeof md.Format);
    md.CodedCharSetId = 37;
    md.Encoding = 785;

    puts(label);
    finish(handle("CUSTOMERS.IN", &md, record, length));
}

int main(void)
{
    MUST(trommel_engine_open(DATA "customers.toml", &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    receive("the whole record", sizeof record);
    receive("cut short", 22);
    record[20] = 0xA1;
    receive("with a balance that is no packed number", sizeof record);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
