000100* A customer, as the ledger on the mainframe sends it.
000200 01  CUSTOMER-REC.
000300     05  CUSTOMER-ID         PIC 9(6).
000400     05  NAME                PIC X(12).
000500     05  STATUS-CODE         PIC X.
000600         88  IS-OPEN         VALUE 'O' 'N'.
000700     05  BALANCE             PIC S9(7)V99 COMP-3.
000800     05  CARD-COUNT          PIC 9(4) COMP.
000900     05  CARD OCCURS 0 TO 3 DEPENDING ON CARD-COUNT.
001000         10  BRAND           PIC X(4).
001100         10  CREDIT-LIMIT    PIC 9(5) COMP-3.
