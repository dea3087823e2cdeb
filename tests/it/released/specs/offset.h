#define OFFSET 3
