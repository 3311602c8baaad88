/* Predicts the rows of rows.h with an export called puller. Prints a line for each: the flags of all inputs, those of
   each input, and each output's value, low and high as the bits of a double, all in hexadecimal. */
#include "puller.h"
#include "rows.h"

void write_text(const char* text);

static void write_word(unsigned long long word) {
    char text[18] = "0000000000000000 ";
    for (int index = 15; index >= 0; --index, word >>= 4) {
        text[index] = "0123456789abcdef"[word & 15];
    }
    write_text(text);
}

static void write_real(double value) {
    const union {
        double real;
        unsigned long long bits;
    } word = {value};
    write_word(word.bits);
}

int main(void) {
    for (unsigned i = 0; i < sizeof(rows) / sizeof(rows[0]); ++i) {
        real value[PULLER_OUTPUT_COUNT], low[PULLER_OUTPUT_COUNT], high[PULLER_OUTPUT_COUNT];
        unsigned char input_flags[PULLER_INPUT_COUNT];
        write_word(puller_predict_with_flags(rows[i], value, 0, 0, input_flags));
        for (int j = 0; j < PULLER_INPUT_COUNT; ++j) {
            write_word(input_flags[j]);
        }
        puller_predict(rows[i], value, low, high);
        for (int k = 0; k < PULLER_OUTPUT_COUNT; ++k) {
            write_real(value[k]);
            write_real(low[k]);
            write_real(high[k]);
        }
        write_text("\n");
    }
    return 0;
}
