#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef enum { HWID_IS_NONE, HWID_IS_BOOL, HWID_IS_INTEGER, HWID_IS_FLOAT, HWID_IS_TEXT } hwid_kind;

/* The value of a parameter, a figure or a macro. A boolean is in `integer`. */
typedef struct {
    hwid_kind kind;
    int64_t integer;
    double real;
    const char *text;
} hwid_value;

#define HWID_NONE {HWID_IS_NONE, 0, 0.0, ""}
#define HWID_BOOL(value) {HWID_IS_BOOL, (value), 0.0, ""}
#define HWID_INTEGER(value) {HWID_IS_INTEGER, (value), 0.0, ""}
#define HWID_FLOAT(value) {HWID_IS_FLOAT, 0, (value), ""}
#define HWID_TEXT(value) {HWID_IS_TEXT, 0, 0.0, (value)}

/* Macros, overrides or consts, each with its name. */
typedef struct {
    size_t count;
    const char *const *names;
    hwid_value values[HWID_ROOM];
} hwid_settings;

/* Writes `defines` as lines to put before an OpenCL or CUDA source. It is false if they do not
   fit in `size` bytes. */
static inline bool hwid_prelude(const hwid_settings *defines, char *buffer, size_t size) {
    size_t used = 0;
    for (size_t at = 0; at < defines->count; at++) {
        const hwid_value value = defines->values[at];
        char number[32] = "";
        if (value.kind == HWID_IS_INTEGER) {
            snprintf(number, sizeof number, "%lld", (long long)value.integer);
        } else if (value.kind == HWID_IS_FLOAT) {
            snprintf(number, sizeof number, "%.17e", value.real);
            /* The locale may have another decimal point than C has. */
            number[number[0] == '-' ? 2 : 1] = '.';
        }
        const int length = snprintf(buffer + used, size - used, "#define %s %s%s\n",
                                    defines->names[at], number, value.text);
        if (length < 0 || (size_t)length >= size - used) return false;
        used += (size_t)length;
    }
    if (used == size) return false;
    buffer[used] = '\0';
    return true;
}

/* The arithmetic of a spec, which is Python's. An operation that fails gives no value, and so does
   any other that needs its result. Nothing here needs the maths library. */

static inline hwid_value hwid_none(void) {
    const hwid_value result = HWID_NONE;
    return result;
}

static inline hwid_value hwid_bool(bool value) {
    const hwid_value result = HWID_BOOL(value);
    return result;
}

static inline hwid_value hwid_integer(int64_t value) {
    const hwid_value result = HWID_INTEGER(value);
    return result;
}

static inline hwid_value hwid_float(double value) {
    const hwid_value result = HWID_FLOAT(value);
    return value >= -DBL_MAX && value <= DBL_MAX ? result : hwid_none();
}

static inline hwid_value hwid_text(const char *value) {
    const hwid_value result = HWID_TEXT(value);
    return value ? result : hwid_none();
}

static inline bool hwid_is_integer(hwid_value a) {
    return a.kind == HWID_IS_BOOL || a.kind == HWID_IS_INTEGER;
}

static inline bool hwid_is_number(hwid_value a) {
    return hwid_is_integer(a) || a.kind == HWID_IS_FLOAT;
}

static inline bool hwid_are_integers(hwid_value a, hwid_value b) {
    return hwid_is_integer(a) && hwid_is_integer(b);
}

static inline bool hwid_are_numbers(hwid_value a, hwid_value b) {
    return hwid_is_number(a) && hwid_is_number(b);
}

static inline double hwid_real(hwid_value a) {
    return a.kind == HWID_IS_FLOAT ? a.real : (double)a.integer;
}

static inline bool hwid_holds(hwid_value a) {
    return hwid_real(a) != 0.0 || a.text[0] != '\0';
}

static inline hwid_value hwid_add(hwid_value a, hwid_value b) {
    if (!hwid_are_numbers(a, b)) return hwid_none();
    if (!hwid_are_integers(a, b)) return hwid_float(hwid_real(a) + hwid_real(b));
    const int64_t x = a.integer, y = b.integer;
    return (y > 0 ? x > INT64_MAX - y : x < INT64_MIN - y) ? hwid_none() : hwid_integer(x + y);
}

static inline hwid_value hwid_sub(hwid_value a, hwid_value b) {
    if (!hwid_are_numbers(a, b)) return hwid_none();
    if (!hwid_are_integers(a, b)) return hwid_float(hwid_real(a) - hwid_real(b));
    const int64_t x = a.integer, y = b.integer;
    return (y < 0 ? x > INT64_MAX + y : x < INT64_MIN + y) ? hwid_none() : hwid_integer(x - y);
}

static inline hwid_value hwid_mul(hwid_value a, hwid_value b) {
    if (!hwid_are_numbers(a, b)) return hwid_none();
    if (!hwid_are_integers(a, b)) return hwid_float(hwid_real(a) * hwid_real(b));
    const int64_t x = a.integer, y = b.integer;
    if (x > 0 && (y > INT64_MAX / x || y < INT64_MIN / x)) return hwid_none();
    if (x < 0 && (y > 0 ? x < INT64_MIN / y : y < INT64_MAX / x)) return hwid_none();
    return hwid_integer(x * y);
}

static inline hwid_value hwid_div(hwid_value a, hwid_value b) {
    if (!hwid_are_numbers(a, b) || !hwid_holds(b)) return hwid_none();
    return hwid_float(hwid_real(a) / hwid_real(b));
}

/* It has the sign of the divisor. Long division makes it exact. */
static inline double hwid_float_remainder(double a, double b) {
    const double divisor = b < 0 ? -b : b;
    double rest = a < 0 ? -a : a, step = divisor;
    while (step <= rest / 2) step *= 2;
    while (step >= divisor) {
        if (rest >= step) rest -= step;
        step /= 2;
    }
    rest = a < 0 ? -rest : rest;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline hwid_value hwid_modulo(hwid_value a, hwid_value b) {
    if (!hwid_are_numbers(a, b) || !hwid_holds(b)) return hwid_none();
    if (!hwid_are_integers(a, b)) {
        return hwid_float(hwid_float_remainder(hwid_real(a), hwid_real(b)));
    }
    if (b.integer == 0 || (a.integer == INT64_MIN && b.integer == -1)) return hwid_none();
    const int64_t rest = a.integer % b.integer;
    return hwid_integer(rest != 0 && (rest < 0) != (b.integer < 0) ? rest + b.integer : rest);
}

static inline hwid_value hwid_floor_div(hwid_value a, hwid_value b) {
    const hwid_value rest = hwid_modulo(a, b);
    if (rest.kind == HWID_IS_INTEGER) {
        return hwid_integer(a.integer / b.integer - (rest.integer != a.integer % b.integer));
    }
    const hwid_value quotient = hwid_div(hwid_sub(a, rest), b);
    if (quotient.kind == HWID_IS_NONE) return quotient;
    const double fraction = hwid_float_remainder(quotient.real, 1.0);
    return hwid_float(quotient.real - fraction + (fraction >= 0.5));
}

static inline hwid_value hwid_ceil_div(hwid_value a, hwid_value b) {
    return hwid_mul(hwid_floor_div(hwid_mul(a, hwid_integer(-1)), b), hwid_integer(-1));
}

static inline hwid_value hwid_truncate(hwid_value a) {
    if (hwid_is_integer(a)) return hwid_integer(a.integer);
    const bool fits =
        a.kind == HWID_IS_FLOAT && a.real > (double)INT64_MIN && a.real < -(double)INT64_MIN;
    return fits ? hwid_integer((int64_t)a.real) : hwid_none();
}

static inline hwid_value hwid_whole(hwid_value a) {
    const hwid_value integer = hwid_truncate(a);
    return integer.kind != HWID_IS_NONE && hwid_real(integer) == hwid_real(a) ? integer : a;
}

static inline hwid_value hwid_count(hwid_value a) {
    const hwid_value whole = hwid_whole(a);
    return whole.integer > 0 && whole.integer <= UINT32_MAX ? whole : hwid_none();
}

/* The exponent is a whole number. */
static inline hwid_value hwid_power(hwid_value a, hwid_value b) {
    const hwid_value exponent = hwid_whole(b);
    if (!hwid_is_number(a) || !hwid_is_integer(exponent)) return hwid_none();
    if (hwid_are_integers(a, b) && exponent.integer >= 0) {
        hwid_value result = hwid_integer(1);
        for (int64_t rest = exponent.integer; rest != 0; rest /= 2, a = hwid_mul(a, a)) {
            if (rest % 2 != 0) result = hwid_mul(result, a);
        }
        return result;
    }
    double result = 1.0, square = hwid_real(a);
    for (int64_t rest = exponent.integer; rest != 0; rest /= 2, square *= square) {
        if (rest % 2 != 0) result *= square;
    }
    if (exponent.integer >= 0) return hwid_float(result);
    return result == 0.0 ? hwid_none() : hwid_float(1.0 / result);
}

static inline hwid_value hwid_bits(hwid_value a, hwid_value b, int64_t bits) {
    if (!hwid_are_integers(a, b)) return hwid_none();
    return a.kind == HWID_IS_BOOL && b.kind == HWID_IS_BOOL ? hwid_bool(bits) : hwid_integer(bits);
}

static inline hwid_value hwid_bit_and(hwid_value a, hwid_value b) {
    return hwid_bits(a, b, a.integer & b.integer);
}

static inline hwid_value hwid_bit_or(hwid_value a, hwid_value b) {
    return hwid_bits(a, b, a.integer | b.integer);
}

static inline hwid_value hwid_bit_xor(hwid_value a, hwid_value b) {
    return hwid_bits(a, b, a.integer ^ b.integer);
}

/* Multiplies or divides `a` by two, `b` times. */
static inline hwid_value hwid_shift(hwid_value a, hwid_value b,
                                    hwid_value (*apply)(hwid_value, hwid_value)) {
    if (!hwid_are_integers(a, b) || b.integer < 0) return hwid_none();
    a = hwid_integer(a.integer);
    for (int64_t done = 0; done < b.integer && done < 64; done++) a = apply(a, hwid_integer(2));
    return a;
}

static inline hwid_value hwid_shift_left(hwid_value a, hwid_value b) {
    return hwid_shift(a, b, hwid_mul);
}

static inline hwid_value hwid_shift_right(hwid_value a, hwid_value b) {
    return hwid_shift(a, b, hwid_floor_div);
}

static inline hwid_value hwid_if_else(hwid_value condition, hwid_value a, hwid_value b) {
    if (condition.kind == HWID_IS_NONE) return condition;
    return hwid_holds(condition) ? a : b;
}

static inline hwid_value hwid_both(hwid_value a, hwid_value b) { return hwid_if_else(a, b, a); }

static inline hwid_value hwid_either(hwid_value a, hwid_value b) { return hwid_if_else(a, a, b); }

static inline hwid_value hwid_is_false(hwid_value a) {
    return hwid_if_else(a, hwid_bool(false), hwid_bool(true));
}

/* A text and a number have no order. */
static inline hwid_value hwid_lt(hwid_value a, hwid_value b) {
    if (hwid_are_integers(a, b)) return hwid_bool(a.integer < b.integer);
    if (hwid_are_numbers(a, b)) return hwid_bool(hwid_real(a) < hwid_real(b));
    const bool are_texts = a.kind == HWID_IS_TEXT && b.kind == HWID_IS_TEXT;
    return are_texts ? hwid_bool(strcmp(a.text, b.text) < 0) : hwid_none();
}

static inline hwid_value hwid_gt(hwid_value a, hwid_value b) { return hwid_lt(b, a); }

static inline hwid_value hwid_le(hwid_value a, hwid_value b) { return hwid_is_false(hwid_gt(a, b)); }

static inline hwid_value hwid_ge(hwid_value a, hwid_value b) { return hwid_is_false(hwid_lt(a, b)); }

static inline hwid_value hwid_eq(hwid_value a, hwid_value b) {
    if (a.kind == HWID_IS_NONE || b.kind == HWID_IS_NONE) return hwid_none();
    return hwid_bool(hwid_holds(hwid_le(a, b)) && hwid_holds(hwid_ge(a, b)));
}

static inline hwid_value hwid_ne(hwid_value a, hwid_value b) { return hwid_is_false(hwid_eq(a, b)); }

static inline hwid_value hwid_least(hwid_value a, hwid_value b) {
    return hwid_if_else(hwid_lt(b, a), b, a);
}

static inline hwid_value hwid_greatest(hwid_value a, hwid_value b) {
    return hwid_if_else(hwid_gt(b, a), b, a);
}

static inline hwid_value hwid_magnitude(hwid_value a) {
    const hwid_value zero = hwid_integer(0);
    return hwid_if_else(hwid_lt(a, zero), hwid_sub(zero, a), hwid_add(a, zero));
}

/* It is exact at the powers of two. */
static inline hwid_value hwid_log2(hwid_value a) {
    double number = hwid_real(a), doublings = 0.0, series = 0.0;
    if (number <= 0.0) return hwid_none();
    for (; number > 1.4142135623730951; number /= 2) doublings += 1;
    for (; number < 0.7071067811865476; number *= 2) doublings -= 1;
    const double ratio = (number - 1) / (number + 1);
    for (int odd = 25; odd > 0; odd -= 2) series = series * ratio * ratio + 1.0 / odd;
    return hwid_float(doublings + 2 * ratio * series / 0.6931471805599453);
}

/* Like `and`, but either being false settles it. */
static inline hwid_value hwid_require(hwid_value so_far, hwid_value condition) {
    return hwid_holds(hwid_is_false(condition)) ? hwid_bool(false) : hwid_both(so_far, condition);
}

/* The tables. Each list is a pointer and a count. A configuration has the values of the parameters,
   and then the axes of the workgroup if those are searched. */

typedef const char *hwid_name;

/* Each of these two ends at the first place that has no value. */
typedef const hwid_value *hwid_choices;
typedef hwid_value hwid_values[HWID_MOST_VALUES + 1];

typedef struct {
    const char *name;
    const char *kind;
    hwid_value fixed; /* Its one value, if the spec does not vary it. */
    const char *complaint;
} hwid_figure;

typedef struct {
    hwid_values problem;
    hwid_values configuration;
    const char *reason; /* Why there is no configuration, if there is none. */
} hwid_winner;

typedef struct {
    hwid_values configuration;
    /* At each problem, in thousandths of a doubling of the best time. */
    uint32_t losses[HWID_MOST_PROBLEMS];
    /* If there are any, its memory is known to fit only up to one of these. */
    const hwid_values *ceilings;
    size_t ceiling_count;
} hwid_traveller;

typedef struct {
    const hwid_values *problems;
    size_t problem_count;
    const hwid_traveller *travellers;
    size_t traveller_count;
} hwid_table;

typedef struct {
    const hwid_name *names;
    size_t name_count;
    const char *filler; /* Words that a driver may add to one of the names. */
} hwid_models;

typedef struct {
    const char *name;
    hwid_models models;
    const char *architecture;
    const hwid_winner *winners;
    size_t winner_count;
    const hwid_table *tables;
    size_t table_count;
    const hwid_values *excluded; /* What has failed at some problem. */
    size_t excluded_count;
} hwid_gpu;

typedef struct {
    const hwid_name *spellings;
    size_t spelling_count;
    hwid_models models;
} hwid_architecture;

typedef struct {
    const hwid_figure *figures;
    size_t figure_count;
    const hwid_name *params;
    size_t param_count;
    const hwid_choices *defaults; /* What the default may have in each place of a configuration. */
    size_t places;
    bool is_judged_by_default;
    bool dispatches;
    const hwid_name *defines;
    size_t define_count;
    const hwid_name *consts;
    size_t const_count;
    const char *options;
    const char *no_answer;
    /* Takes a configuration and then the figures. Gives whether the spec allows it, whether the
       limits do, its size, groups, defines and consts. */
    void (*launch)(const hwid_value *slots, hwid_value *results);
    const hwid_gpu *gpus;
    size_t gpu_count;
    const hwid_architecture *architectures;
    size_t architecture_count;
} hwid_spec;

/* The names of GPUs. */

/* Goes through a name's runs of letters and of digits, less any version in brackets. */
typedef struct {
    const char *word;
    size_t length;
    int depth;
    bool with_brackets;
} hwid_words;

static inline int hwid_lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* 1 for a digit, 2 for a letter, and otherwise 0. */
static inline int hwid_class_of(char c) {
    if (c >= '0' && c <= '9') return 1;
    return (hwid_lower(c) >= 'a' && hwid_lower(c) <= 'z') || (unsigned char)c >= 0x80 ? 2 : 0;
}

static inline bool hwid_next_word(hwid_words *words) {
    for (const char *at = words->word + words->length; *at != '\0'; at++) {
        words->depth += (*at == '(') - (*at == ')' && words->depth > 0);
        const size_t digits = strspn(at, "0123456789");
        if (words->depth > 0 && digits > 0 && at[digits] == '.' && strchr(" ,/()", at[-1])) {
            at += strcspn(at, " ,/()") - 1;
        } else if (hwid_class_of(*at) != 0 && (words->depth == 0 || words->with_brackets)) {
            words->word = at;
            words->length = 1;
            while (hwid_class_of(at[words->length]) == hwid_class_of(*at)) words->length++;
            return true;
        }
    }
    return false;
}

static inline bool hwid_is_spelled(const char *one, size_t length, const char *other,
                                   size_t other_length) {
    for (size_t at = 0; at < length && length == other_length; at++) {
        if (hwid_lower(one[at]) != hwid_lower(other[at])) return false;
    }
    return length == other_length;
}

static inline bool hwid_has_word(const char *name, bool with_brackets, hwid_words wanted) {
    hwid_words own = {name, 0, 0, with_brackets};
    while (hwid_next_word(&own)) {
        if (hwid_is_spelled(own.word, own.length, wanted.word, wanted.length)) return true;
    }
    return false;
}

static inline bool hwid_is_called(const char *name, const char *known, const char *filler,
                                  bool with_brackets) {
    hwid_words own = {name, 0, 0, with_brackets}, needed = {known, 0, 0, true};
    while (hwid_next_word(&needed)) {
        if (!hwid_has_word(name, with_brackets, needed)) return false;
    }
    while (hwid_next_word(&own)) {
        if (!hwid_has_word(known, true, own) && !hwid_has_word(filler, true, own)) return false;
    }
    return needed.length > 0;
}

static inline bool hwid_is_model(const char *name, const hwid_models *models) {
    for (size_t at = 0; at < models->name_count; at++) {
        if (hwid_is_called(name, models->names[at], models->filler, false)) return true;
    }
    return false;
}

/* A GPU may be there twice, by its name and by its model. */
typedef struct {
    const hwid_gpu *all[2 * HWID_MOST_GPUS];
    size_t count;
} hwid_gpus;

static inline hwid_gpus hwid_own_gpus(const hwid_spec *spec, const char *name) {
    hwid_gpus own = {{NULL}, 0};
    for (const hwid_gpu *gpu = spec->gpus; gpu < spec->gpus + spec->gpu_count; gpu++) {
        if (hwid_is_called(name, gpu->name, "llvm aco mesa dri drm", true)) own.all[own.count++] = gpu;
    }
    for (const hwid_gpu *gpu = spec->gpus; gpu < spec->gpus + spec->gpu_count; gpu++) {
        if (hwid_is_model(name, &gpu->models)) own.all[own.count++] = gpu;
    }
    return own;
}

/* Those of one architecture, or all if that is NULL. */
static inline hwid_gpus hwid_gpus_of(const hwid_spec *spec, const char *architecture) {
    hwid_gpus found = {{NULL}, 0};
    for (const hwid_gpu *gpu = spec->gpus; gpu < spec->gpus + spec->gpu_count; gpu++) {
        if (!architecture || strcmp(gpu->architecture, architecture) == 0) {
            found.all[found.count++] = gpu;
        }
    }
    return found;
}

static inline const char *hwid_architecture_of(const hwid_spec *spec, const char *name,
                                               const char *arch) {
    const hwid_gpus own = hwid_own_gpus(spec, name);
    for (size_t at = 0; at < own.count; at++) {
        if (own.all[at]->architecture[0] != '\0') return own.all[at]->architecture;
    }
    for (size_t at = 0; at < spec->architecture_count; at++) {
        const hwid_architecture *known = &spec->architectures[at];
        if (hwid_is_model(name, &known->models)) return known->spellings[0];
    }
    /* AMD's OpenCL gives the architecture as the name, with features after it. */
    const char *spelled = arch && arch[0] != '\0' ? arch : name;
    for (size_t at = 0; at < spec->architecture_count; at++) {
        const hwid_architecture *known = &spec->architectures[at];
        for (size_t each = 0; each < known->spelling_count; each++) {
            const char *spelling = known->spellings[each];
            if (hwid_is_spelled(spelled, strcspn(spelled, ":"), spelling, strlen(spelling))) {
                return known->spellings[0];
            }
        }
    }
    return NULL;
}

/* The rule for choosing. */

typedef struct {
    const hwid_spec *spec;
    hwid_value slots[HWID_ROOM]; /* A configuration, and then the figures. */
    hwid_value results[HWID_ROOM];
    const char *origin;
    const char *reason;
} hwid_question;

static inline const hwid_value *hwid_problem(const hwid_question *question) {
    return question->slots + question->spec->places;
}

static inline bool hwid_is_same(const hwid_value *one, const hwid_value *other, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (one[at].kind != other[at].kind || !hwid_holds(hwid_eq(one[at], other[at]))) return false;
    }
    return true;
}

static inline void hwid_take(hwid_question *question, const hwid_value *configuration) {
    for (size_t at = 0; at < question->spec->places; at++) question->slots[at] = configuration[at];
}

static inline bool hwid_can_launch(hwid_question *question) {
    question->spec->launch(question->slots, question->results);
    return hwid_holds(question->results[0]) && hwid_holds(question->results[1]);
}

static inline bool hwid_has_failed(const hwid_question *question, const hwid_gpus *gpus) {
    for (size_t at = 0; at < gpus->count; at++) {
        for (size_t each = 0; each < gpus->all[at]->excluded_count; each++) {
            const hwid_value *failed = gpus->all[at]->excluded[each];
            if (hwid_is_same(failed, question->slots, question->spec->places)) return true;
        }
    }
    return false;
}

/* Fills the slots from `place` on with the first default that the spec allows. Unless `doubters` is
   NULL, it must also be within the limits, and have failed on none of those. */
static inline bool hwid_find_default(hwid_question *question, size_t place, long *tries,
                                     const hwid_gpus *doubters) {
    if (place == question->spec->places) {
        const bool can_launch = hwid_can_launch(question);
        if (!doubters) return hwid_holds(question->results[0]);
        return can_launch && !hwid_has_failed(question, doubters);
    }
    const hwid_value *values = question->spec->defaults[place];
    if (values[0].kind == HWID_IS_NONE) return hwid_find_default(question, place + 1, tries, doubters);
    for (const hwid_value *value = values; value->kind != HWID_IS_NONE; value++) {
        if (++*tries > 100000) return false;
        question->slots[place] = *value;
        if (values[1].kind != HWID_IS_NONE) {
            hwid_can_launch(question);
            if (hwid_holds(hwid_is_false(question->results[0]))) continue;
        }
        if (hwid_find_default(question, place + 1, tries, doubters)) return true;
    }
    question->slots[place] = hwid_none();
    return false;
}

/* With no reference, a winner was checked only where the default runs. */
static inline bool hwid_was_checked(hwid_question question) {
    long tries = 0;
    for (size_t at = 0; at < question.spec->places; at++) {
        if (question.spec->defaults[at][0].kind != HWID_IS_NONE) question.slots[at] = hwid_none();
    }
    return !question.spec->is_judged_by_default || hwid_find_default(&question, 0, &tries, NULL);
}

static inline bool hwid_is_label(hwid_value value) {
    return value.kind == HWID_IS_BOOL || value.kind == HWID_IS_TEXT;
}

static inline double hwid_scale(hwid_value value) {
    return hwid_real(value) >= 1 ? hwid_log2(value).real : hwid_real(value) - 1;
}

/* One over the fourth power of the distance, or 0 for other labels. */
static inline double hwid_weight(const hwid_value *tuned, const hwid_value *problem) {
    double squared = 0.0;
    for (; tuned->kind != HWID_IS_NONE; tuned++, problem++) {
        if (!hwid_is_label(*tuned)) {
            const double gap = hwid_scale(*tuned) - hwid_scale(*problem);
            squared += gap * gap;
        } else if (!hwid_is_same(tuned, problem, 1)) {
            return 0.0;
        }
    }
    squared = squared > 1e-12 ? squared : 1e-12;
    return 1.0 / (squared * squared);
}

static inline bool hwid_is_below(const hwid_value *problem, const hwid_value *ceiling) {
    for (; ceiling->kind != HWID_IS_NONE; ceiling++, problem++) {
        const bool is_label = hwid_is_label(*ceiling);
        if (!hwid_holds((is_label ? hwid_eq : hwid_le)(*problem, *ceiling))) return false;
    }
    return true;
}

static inline bool hwid_vote(hwid_question *question, const hwid_table *table,
                             const hwid_gpus *gpus) {
    double weights[HWID_MOST_PROBLEMS];
    bool has_voter = false;
    for (size_t at = 0; at < table->problem_count; at++) {
        weights[at] = hwid_weight(table->problems[at], hwid_problem(question));
        has_voter = has_voter || weights[at] > 0;
    }
    const hwid_value *best = NULL;
    float lowest = 0;
    for (size_t each = 0; has_voter && each < table->traveller_count; each++) {
        const hwid_traveller *traveller = &table->travellers[each];
        double total = 0.0;
        for (size_t at = 0; at < table->problem_count; at++) {
            total += weights[at] * traveller->losses[at];
        }
        bool fits = traveller->ceiling_count == 0;
        for (size_t at = 0; at < traveller->ceiling_count; at++) {
            fits = fits || hwid_is_below(hwid_problem(question), traveller->ceilings[at]);
        }
        hwid_take(question, traveller->configuration);
        /* As a 32-bit float, the total is the same in every language. */
        if ((!best || (float)total < lowest) && fits && !hwid_has_failed(question, gpus) &&
            hwid_can_launch(question) && hwid_was_checked(*question)) {
            best = traveller->configuration;
            lowest = (float)total;
        }
    }
    if (best) hwid_take(question, best);
    return best != NULL;
}

/* Takes a configuration from `gpus` and notes its origin, or else gives the reason. */
static inline const char *hwid_ask(hwid_question *question, const hwid_gpus *gpus) {
    const char *reason = NULL;
    bool has_table = false;
    for (size_t at = 0; at < gpus->count; at++) {
        has_table = has_table || gpus->all[at]->table_count > 0;
        for (size_t each = 0; each < gpus->all[at]->winner_count; each++) {
            const hwid_winner *winner = &gpus->all[at]->winners[each];
            if (!hwid_is_same(winner->problem, hwid_problem(question), question->spec->figure_count)) {
                continue;
            }
            if (winner->reason[0] == '\0') {
                hwid_take(question, winner->configuration);
                question->origin = "bundle";
                return NULL;
            }
            reason = reason ? reason : winner->reason;
        }
    }
    if (reason) return reason;
    if (!has_table) return "untuned";
    question->origin = "nearby-problem";
    for (size_t at = 0; at < gpus->count; at++) {
        for (size_t each = 0; each < gpus->all[at]->table_count; each++) {
            if (hwid_vote(question, &gpus->all[at]->tables[each], gpus)) return NULL;
        }
    }
    return "nothing-travels";
}

static inline bool hwid_is(const char *reason, const char *wanted) {
    return reason && strcmp(reason, wanted) == 0;
}

/* The figures are in their slots. It gives an error, or else NULL. */
static inline const char *hwid_choose(hwid_question *question, const char *gpu, const char *arch) {
    const hwid_spec *spec = question->spec;
    for (size_t at = 0; at < spec->figure_count; at++) {
        const hwid_value value = hwid_problem(question)[at];
        const bool is_too_small = hwid_is(spec->figures[at].kind, "count") && value.integer < 1;
        if (value.kind == HWID_IS_NONE || is_too_small) return spec->figures[at].complaint;
    }
    gpu = gpu ? gpu : "";
    hwid_gpus gpus = hwid_own_gpus(spec, gpu);
    const char *reason = hwid_ask(question, &gpus);
    const char *architecture = hwid_is(reason, "untuned") ? hwid_architecture_of(spec, gpu, arch) : NULL;
    if (architecture) {
        gpus = hwid_gpus_of(spec, architecture);
        reason = hwid_ask(question, &gpus);
        reason = !reason || hwid_is(reason, "nothing-travels") ? reason : "untuned";
        question->origin = "similar-gpu";
    }
    question->reason = reason;
    if (reason) {
        long tries = 0;
        gpus = hwid_gpus_of(spec, NULL);
        for (size_t at = 0; at < spec->places; at++) question->slots[at] = hwid_none();
        if (!hwid_find_default(question, 0, &tries, &gpus)) return spec->no_answer;
        question->origin = "default";
    }
    if (!hwid_can_launch(question)) return spec->no_answer;
    for (size_t at = 0; at < spec->define_count + spec->const_count; at++) {
        if (question->results[8 + at].kind == HWID_IS_NONE) {
            return "a constant of the spec has no value at this problem";
        }
    }
    return NULL;
}

static inline void hwid_copy_axes(uint32_t *axes, const hwid_value *values) {
    for (size_t axis = 0; axis < 3; axis++) axes[axis] = (uint32_t)values[axis].integer;
}

static inline void hwid_copy_settings(hwid_settings *settings, const hwid_name *names, size_t count,
                                      const hwid_value *values) {
    settings->count = count;
    settings->names = names;
    for (size_t at = 0; at < count; at++) {
        const bool is_boolean = values[at].kind == HWID_IS_BOOL;
        settings->values[at] = is_boolean ? hwid_integer(values[at].integer) : values[at];
    }
}
