/* The least that a relay could do: `bare QMGR INPUT TARGET TARGET` empties the input. */
#include <cmqc.h>
#include <string.h>

enum { BATCH = 50 };

int main(int argc, char **argv)
{
    static char buffer[4096];
    MQCHAR48 manager = "";
    MQHCONN hconn;
    MQHOBJ queues[3];
    MQLONG code, reason, length;
    if (argc != 5)
        return 2;
    memcpy(manager, argv[1], strnlen(argv[1], sizeof manager));
    MQCONN(manager, &hconn, &code, &reason);
    for (int i = 0; i < 3 && !code; i++) {
        MQOD od = {MQOD_DEFAULT};
        memcpy(od.ObjectName, argv[2 + i], strnlen(argv[2 + i], sizeof od.ObjectName));
        MQOPEN(hconn, &od, i ? MQOO_OUTPUT | MQOO_SET_ALL_CONTEXT : MQOO_INPUT_SHARED, &queues[i], &code, &reason);
    }
    for (long count = 1; !code; count++) {
        MQMD2 md = {MQMD2_DEFAULT};
        MQGMO gmo = {MQGMO_DEFAULT};
        gmo.Options = MQGMO_SYNCPOINT | MQGMO_PROPERTIES_FORCE_MQRFH2;
        MQGET(hconn, queues[0], &md, &gmo, sizeof buffer, buffer, &length, &code, &reason);
        for (int i = 1; i < 3 && !code; i++) {
            MQPMO pmo = {MQPMO_DEFAULT};
            pmo.Options = MQPMO_SYNCPOINT | MQPMO_SET_ALL_CONTEXT;
            MQPUT(hconn, queues[i], &md, &pmo, length, buffer, &code, &reason);
        }
        if (!code && count % BATCH == 0)
            MQCMIT(hconn, &code, &reason);
    }
    if (reason == MQRC_NO_MSG_AVAILABLE)
        MQCMIT(hconn, &code, &reason);
    return code;
}
