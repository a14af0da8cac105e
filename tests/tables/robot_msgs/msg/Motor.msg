# One motor. Comments, constants and defaults take no room in a value.
uint8 MODE_OFF=0
uint8 MODE_TORQUE = 0x10   # in hexadecimal
int64 NEVER=-9223372036854775808
uint64 ALWAYS=18446744073709551615
float32 GAIN=0.1
bool HAS_BRAKE=True
string MAKER="say \"#1\" ??! é"

uint8 mode 0
float32 torque 0.0
byte flags
char letter
string<=7 label "a # b"
