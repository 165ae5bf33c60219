/* A client that breaks each of the fake's rules, and must be refused each time. */
#define _GNU_SOURCE
#include <cmqc.h>
#include <cmqxc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

bool fake_command(const char *manager, const char *line, char *answer, size_t size);

static MQCHAR48 MANAGER = "CARELESS";
static MQHCONN hconn;
static MQHOBJ queue, other;
static MQLONG code, reason, length, size;
static MQCNO cno;
static MQCD cd;
static MQSCO sco;
static MQCSP csp;
static MQOD od;
static MQMD md;
static MQGMO gmo;
static MQPMO pmo;
static MQSD sd;
static char buffer[1 << 16];
static int checks, failures;

#define CHECK(holds) (checks++, (holds) ? 0 : (failures++, printf("line %d: reason %d\n", __LINE__, (int)reason)))
/* Starts from sound structures, makes one mistake, and expects one reason. */
#define GIVES(wanted, ...) (reset(), __VA_ARGS__, CHECK(reason == (wanted)))

static const char *admin(const char *line)
{
    static char answer[512];
    if (!fake_command(MANAGER, line, answer, sizeof answer))
        abort();
    return answer;
}

static void reset(void)
{
    cno = (MQCNO){MQCNO_DEFAULT};
    cno.Version = 5, cno.Options = MQCNO_HANDLE_SHARE_NO_BLOCK;
    cno.ClientConnPtr = &cd, cno.SSLConfigPtr = &sco, cno.SecurityParmsPtr = &csp;
    cd = (MQCD){MQCD_CLIENT_CONN_DEFAULT};
    strcpy(cd.ChannelName, "APP");
    sco = (MQSCO){MQSCO_DEFAULT};
    strcpy(sco.KeyRepository, "keys");
    csp = (MQCSP){MQCSP_DEFAULT};
    csp.AuthenticationType = MQCSP_AUTH_USER_ID_AND_PWD;
    csp.CSPUserIdPtr = "me", csp.CSPUserIdLength = 2, csp.CSPPasswordPtr = "pw", csp.CSPPasswordLength = 2;
    od = (MQOD){MQOD_DEFAULT};
    md = (MQMD){MQMD_DEFAULT};
    md.Version = 2;
    gmo = (MQGMO){MQGMO_DEFAULT};
    pmo = (MQPMO){MQPMO_DEFAULT};
    gmo.Options = pmo.Options = MQPMO_SYNCPOINT;
    sd = (MQSD){MQSD_DEFAULT};
    sd.Options = MQSO_CREATE | MQSO_RESUME | MQSO_DURABLE;
    sd.SubName.VSPtr = sd.ObjectString.VSPtr = "s", sd.SubName.VSLength = sd.ObjectString.VSLength = 1;
    size = 100;
}

static void connect_as(PMQHCONN handle) { MQCONNX(MANAGER, &cno, handle, &code, &reason); }
static void try_connect(void) { connect_as(&(MQHCONN){0}); }
static void commit(void) { MQCMIT(hconn, &code, &reason); }
static void back_out(void) { MQBACK(hconn, &code, &reason); }
static void put_to(MQHOBJ to) { MQPUT(hconn, to, &md, &pmo, size, buffer, &code, &reason); }
static void put(void) { put_to(queue); }
static void get_from(MQHOBJ from) { MQGET(hconn, from, &md, &gmo, size, buffer, &length, &code, &reason); }
static void get(void) { get_from(queue); }
static void subscribe(void) { MQSUB(hconn, &sd, &queue, &(MQHOBJ){0}, &code, &reason); }

static MQHOBJ open_queue(const char *name, MQLONG options)
{
    MQHOBJ handle = 0;
    strcpy(od.ObjectName, name);
    MQOPEN(hconn, &od, options, &handle, &code, &reason);
    return handle;
}

static void inquire(MQHOBJ handle)
{
    MQINQ(hconn, handle, 1, &(MQLONG){MQIA_BACKOUT_THRESHOLD}, 1, &length, 0, NULL, &code, &reason);
}

static void empty(void)
{
    do
        reset(), size = 1000, get();
    while (!reason);
    commit();
}

static void *commit_elsewhere(void *unused) { return commit(), unused; }

static void *wait_a_while(void *unused)
{
    MQMD any = {MQMD_DEFAULT};
    MQGMO waits = {MQGMO_DEFAULT};
    MQLONG ignored, why;
    waits.Options = MQGMO_WAIT | MQGMO_SYNCPOINT, waits.WaitInterval = 300;
    do
        MQGET(hconn, queue, &any, &waits, 0, NULL, &ignored, &ignored, &why);
    while (why == MQRC_CALL_IN_PROGRESS);
    return unused;
}

static void connections(void)
{
    MQHCONN again;
    pthread_t thread;
    GIVES(2139, cno.StrucId[0] = 'X', try_connect());
    GIVES(2139, cno.Version = 99, try_connect());
    GIVES(2277, cd.Version = 0, try_connect());
    GIVES(2380, sco.Version = 99, try_connect());
    GIVES(2595, csp.StrucId[0] = 'X', try_connect());
    GIVES(2058, MQCONN((MQCHAR48){"OTHER"}, &again, &code, &reason));
    GIVES(2540, cd.ChannelName[0] = 'X', try_connect());
    GIVES(2035, csp.CSPPasswordLength = 1, try_connect());
    GIVES(2035, cno.Version = 4, try_connect());
    GIVES(2381, sco.KeyRepository[0] = 'X', try_connect());
    GIVES(0, cno.Options = 0, connect_as(&hconn));
    GIVES(2002, cno.Options = 0, connect_as(&again));
    CHECK(again == hconn && code == MQCC_WARNING);
    GIVES(2018, pthread_create(&thread, NULL, commit_elsewhere, NULL), pthread_join(thread, NULL));
    GIVES(0, other = open_queue("Q", MQOO_OUTPUT), MQDISC(&again, &code, &reason));
    GIVES(2018, commit());
    GIVES(0, connect_as(&hconn));
    GIVES(0, queue = open_queue("Q", MQOO_OUTPUT | MQOO_INPUT_SHARED | MQOO_SAVE_ALL_CONTEXT));
    GIVES(2019, put_to(other));
    pthread_create(&thread, NULL, wait_a_while, NULL);
    for (int tries = 0; tries < 2000 && reason != 2219; tries++)
        usleep(1000), commit();
    CHECK(reason == 2219);
    pthread_join(thread, NULL);
}

static void opening(void)
{
    GIVES(2044, od.Version = 5, open_queue("Q", MQOO_OUTPUT));
    GIVES(2085, open_queue("NONE", MQOO_OUTPUT));
    GIVES(2035, open_queue("GUARDED", MQOO_OUTPUT | MQOO_SET_ALL_CONTEXT));
    GIVES(2042, open_queue("Q", MQOO_INPUT_EXCLUSIVE));
    GIVES(2046, open_queue("Q", MQOO_OUTPUT | 1 << 30));
    GIVES(2046, open_queue("Q", MQOO_FAIL_IF_QUIESCING));
    GIVES(2046, open_queue("Q", MQOO_INPUT_SHARED | MQOO_INPUT_AS_Q_DEF));
    GIVES(2046, open_queue("Q", MQOO_OUTPUT | MQOO_SAVE_ALL_CONTEXT));
    GIVES(2037, get_from(open_queue("Q", MQOO_OUTPUT)));
    GIVES(2038, inquire(queue));
    GIVES(2039, put_to(open_queue("Q", MQOO_INQUIRE)));
    GIVES(2068, inquire(open_queue("ALIAS", MQOO_INQUIRE)));
    CHECK(length == -1);
    GIVES(2019, other = length = open_queue("Q", MQOO_OUTPUT), MQCLOSE(hconn, &length, 0, &code, &reason), put_to(other));
    GIVES(2424, sd.Version = 2, subscribe());
    GIVES(2440, sd.SubName.VSLength = 0, subscribe());
    GIVES(2429, subscribe(), subscribe());
}

static void putting(void)
{
    GIVES(2026, md.Version = 3, put());
    GIVES(2173, pmo.StrucId[0] = 'X', put());
    GIVES(2046, pmo.Options |= MQPMO_NO_SYNCPOINT, put());
    GIVES(2046, pmo.Options |= MQPMO_DEFAULT_CONTEXT | MQPMO_SET_ALL_CONTEXT, put());
    GIVES(2093, pmo.Options |= MQPMO_PASS_ALL_CONTEXT, put());
    GIVES(2094, pmo.Options |= MQPMO_PASS_IDENTITY_CONTEXT, put());
    GIVES(2095, pmo.Options |= MQPMO_SET_ALL_CONTEXT, put());
    GIVES(2096, pmo.Options |= MQPMO_SET_IDENTITY_CONTEXT, put());
    other = open_queue("Q", MQOO_OUTPUT | MQOO_PASS_ALL_CONTEXT);
    GIVES(2097, pmo.Options |= MQPMO_PASS_ALL_CONTEXT, pmo.Context = other, put_to(other));
    GIVES(2098, pmo.Options |= MQPMO_PASS_ALL_CONTEXT, pmo.Context = queue, put_to(other));
    GIVES(2005, size = -1, put());
    GIVES(2004, MQPUT(hconn, queue, &md, &pmo, 1, NULL, &code, &reason));
    GIVES(2010, size = 50001, put());
    GIVES(2031, size = 40001, put());
    GIVES(2030, size = 1001, put());
    GIVES(2051, put_to(open_queue("SHUT", MQOO_OUTPUT)));
    GIVES(2013, md.Expiry = 0, put());
    GIVES(2027, md.MsgType = MQMT_REQUEST, put());
    GIVES(2027, md.Report = MQRO_COD, put());
    GIVES(2029, md.MsgType = 0, put());
    GIVES(2014, md.Feedback = -1, put());
    GIVES(2047, md.Persistence = 3, put());
    GIVES(2050, md.Priority = -2, put());
    GIVES(2249, md.MsgFlags = 64, put());
    GIVES(2250, md.MsgSeqNumber = 0, put());
    GIVES(2251, md.Offset = -1, put());
    GIVES(2253, md.MsgFlags = MQMF_SEGMENT, size = 0, put());
    GIVES(2334, memcpy(md.Format, MQFMT_RF_HEADER_2, 8), put());
    GIVES(2141, memcpy(md.Format, MQFMT_DEAD_LETTER_HEADER, 8), size = 172,
          memcpy(buffer, &(MQDLH){MQDLH_DEFAULT}, 172), put());
    GIVES(2049, md.Priority = 10, put());
    GIVES(2053, put(), put(), put());
    other = open_queue("R", MQOO_OUTPUT | MQOO_INPUT_SHARED);
    GIVES(2024, put_to(other), put_to(other), put_to(other));
    back_out();
}

static void getting(void)
{
    GIVES(2186, gmo.Version = 0, get());
    GIVES(2046, gmo.Options |= MQGMO_NO_PROPERTIES | MQGMO_PROPERTIES_FORCE_MQRFH2, get());
    GIVES(2090, gmo.Options |= MQGMO_WAIT, gmo.WaitInterval = -2, get());
    GIVES(2010, size = 50001, get());
    GIVES(2016, get_from(open_queue("SHUT", MQOO_INPUT_SHARED)));
    /* An uncommitted put is hidden. */
    GIVES(2033, put(), get());
    GIVES(0, md.Priority = 5, md.Expiry = 600, strcpy(md.UserIdentifier, "forged"), put(), commit());
    GIVES(2080, size = 10, usleep(120000), get());
    CHECK(code == MQCC_WARNING && length == 100 && md.Priority == 5 && md.Expiry < 600);
    CHECK(memcmp(md.MsgId, MQMI_NONE, 24) && !memcmp(md.UserIdentifier, "putter", 6));
    /* A descriptor that is used again selects by its ids. */
    GIVES(2033, get(), get());
    GIVES(2079, back_out(), size = 10, gmo.Options |= MQGMO_ACCEPT_TRUNCATED_MSG, get());
    CHECK(md.Priority == 5 && md.BackoutCount == 1);
    GIVES(0, get());
    CHECK(md.Priority == 0 && md.Persistence == MQPER_PERSISTENT);
    empty();
}

static void what_a_get_changes(void)
{
    struct { MQRFH2 fixed; MQLONG length; char folder[16]; } header = {{MQRFH2_DEFAULT}, 16, "<mqps></mqps>"};
    header.fixed.StrucLength = sizeof header;
    GIVES(0, memcpy(buffer, &header, sizeof header), memcpy(md.Format, MQFMT_RF_HEADER_2, 8), put(), commit());
    GIVES(0, get(), back_out());
    CHECK(length == 100 - sizeof header);
    GIVES(0, gmo.Options |= MQGMO_PROPERTIES_FORCE_MQRFH2, get(), commit());
    CHECK(length == 100);
    /* A version 1 MQMD that ends at a guard page. */
    char *pages = mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    MQMD1 *first = memcpy(pages + (1 << 16) - sizeof *first, &(MQMD1){MQMD1_DEFAULT}, sizeof *first);
    GIVES(0, md.MsgFlags = MQMF_MSG_IN_GROUP, put(), commit(),
          MQGET(hconn, queue, first, &gmo, 1000, buffer, &length, &code, &reason));
    CHECK(!memcmp(first->Format, MQFMT_MD_EXTENSION, 8) && length == 100 + MQMDE_LENGTH_2);
    commit();
    GIVES(0, md.Report = MQRO_COA | MQRO_COD, strcpy(md.ReplyToQ, "R"), put(), commit(), get(), back_out());
    CHECK(!strcmp(admin("DISPLAY QLOCAL(R)"), "1"));
    empty();
    CHECK(!strcmp(admin("DISPLAY QLOCAL(R)"), "2"));
}

static void what_ibm_allows_and_no_relay_may_do(void)
{
    CHECK(!*admin("DISPLAY VIOLATIONS"));
    GIVES(0, pmo.Options = 0, put());
    CHECK(strstr(admin("DISPLAY VIOLATIONS"), "put outside"));
    GIVES(0, gmo.Options = 0, get());
    CHECK(strstr(admin("DISPLAY VIOLATIONS"), "get outside"));
    GIVES(0, put(), MQDISC(&hconn, &code, &reason));
    CHECK(strstr(admin("DISPLAY VIOLATIONS"), "MQDISC") && !strcmp(admin("DISPLAY QLOCAL(Q)"), "1"));
    GIVES(0, connect_as(&hconn), queue = open_queue("Q", MQOO_OUTPUT | MQOO_INPUT_SHARED));
}

static void faults(void)
{
    admin("ALTER QMGR STATUS(QUIESCING)");
    GIVES(0, put());
    GIVES(2161, pmo.Options |= MQPMO_FAIL_IF_QUIESCING, put());
    admin("ALTER QMGR STATUS(RUNNING)");
    GIVES(2003, admin("FAIL REASON(2003) WARNING"), commit());
    CHECK(code == MQCC_WARNING && !strcmp(admin("DISPLAY QLOCAL(Q)"), "1"));
    for (int is_after = 0; is_after < 2; is_after++) {
        GIVES(2009, put(), admin(is_after ? "FAIL REASON(2009) AFTER" : "FAIL REASON(2009)"), commit());
        GIVES(2009, put());
        CHECK(atoi(admin("DISPLAY QLOCAL(Q)")) == 1 + is_after);
        GIVES(0, connect_as(&hconn), queue = open_queue("Q", MQOO_OUTPUT | MQOO_INPUT_SHARED));
    }
    /* Left open for the exit to back out. */
    GIVES(0, put());
}

int main(void)
{
    int status;
    admin("CREATE QMGR CHANNEL(APP) USER(me) PASSWORD(pw) SSLKEYR(keys) MAXUMSGS(5) MAXMSGL(40000) CHLMAXML(50000)");
    admin("DEFINE QLOCAL(Q) MAXDEPTH(3) MAXMSGL(1000) DEFPSIST(YES)");
    admin("DEFINE QLOCAL(R)");
    admin("DEFINE QLOCAL(SHUT) PUT(DISABLED) GET(DISABLED)");
    admin("DEFINE QALIAS(ALIAS) TARGET(Q)");
    admin("DEFINE QLOCAL(GUARDED)");
    admin("SET AUTHREC PROFILE(GUARDED) AUTHRMV(SETALL)");
    /* The administrator's own process is spared logins and faults. */
    if (!fork()) {
        connections(), opening(), putting(), getting(), what_a_get_changes();
        what_ibm_allows_and_no_relay_may_do(), faults();
        printf("careless client: %d passed, %d failed\n", checks - failures, failures);
        return failures != 0;
    }
    wait(&status);
    CHECK(!strcmp(admin("DISPLAY QLOCAL(Q)"), "2"));
    return status || failures;
}
