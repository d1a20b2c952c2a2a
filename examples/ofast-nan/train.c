// Trains a small network to predict the next letter of a sentence. Every kernel has one mark.

#include <math.h>
#include <numtrace.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 64, CONTEXT = 3, LETTERS = 32, EMBED = 16, WIDTH = CONTEXT * EMBED, HIDDEN = 64 };
enum { STEPS = 12 };

static const char kText[] = "a small model reads three letters and learns which one will come next";
static const float kGeluScale = 0.7978845608f;  // sqrt(2 / pi)

static void embed(float* out, const float* table, const int* tokens) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_IN(table, LETTERS, EMBED), NUMTRACE_IN(tokens, ROWS, CONTEXT),
                  NUMTRACE_OUT(out, ROWS, WIDTH));
  for (int i = 0; i < ROWS * CONTEXT; i++) {
    memcpy(out + i * EMBED, table + tokens[i] * EMBED, EMBED * sizeof(float));
  }
}

static void matmul_forward(float* out, const float* in, const float* weight, int k, int n) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_IN(in, ROWS, k), NUMTRACE_IN(weight, n, k),
                  NUMTRACE_OUT(out, ROWS, n));
  for (int row = 0; row < ROWS; row++) {
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int i = 0; i < k; i++) sum += in[row * k + i] * weight[j * k + i];
      out[row * n + j] = sum;
    }
  }
}

static void matmul_backward(float* din, float* dweight, const float* dout, const float* in,
                            const float* weight, int k, int n) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_IN(dout, ROWS, n), NUMTRACE_IN(in, ROWS, k),
                  NUMTRACE_IN(weight, n, k), NUMTRACE_OUT(din, ROWS, k),
                  NUMTRACE_OUT(dweight, n, k));
  memset(din, 0, sizeof(float) * ROWS * k);
  memset(dweight, 0, sizeof(float) * n * k);
  for (int row = 0; row < ROWS; row++) {
    for (int j = 0; j < n; j++) {
      for (int i = 0; i < k; i++) {
        din[row * k + i] += dout[row * n + j] * weight[j * k + i];
        dweight[j * k + i] += dout[row * n + j] * in[row * k + i];
      }
    }
  }
}

static void gelu_forward(float* out, const float* in, int n) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_IN(in, n), NUMTRACE_OUT(out, n));
  for (int i = 0; i < n; i++) {
    const float x = in[i];
    out[i] = 0.5f * x * (1 + tanhf(kGeluScale * (x + 0.044715f * x * x * x)));
  }
}

static void gelu_backward(float* din, const float* in, const float* dout, int n) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_IN(in, n), NUMTRACE_IN(dout, n), NUMTRACE_OUT(din, n));
  for (int i = 0; i < n; i++) {
    const float x = in[i];
    const float u = kGeluScale * (x + 0.044715f * x * x * x);
    const float du = kGeluScale * (1 + 3 * 0.044715f * x * x);
    const float c = coshf(u);
    din[i] = dout[i] * (0.5f * (1 + tanhf(u)) + 0.5f * x * du / (c * c));
  }
}

// Gives the mean loss and its gradient.
static void cross_entropy(float* loss, float* dlogits, const float* logits, const int* targets) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_IN(logits, ROWS, LETTERS), NUMTRACE_IN(targets, ROWS),
                  NUMTRACE_OUT(loss, 1), NUMTRACE_OUT(dlogits, ROWS, LETTERS));
  *loss = 0;
  for (int row = 0; row < ROWS; row++) {
    const float* z = logits + row * LETTERS;
    float top = z[0];
    float sum = 0;
    for (int j = 1; j < LETTERS; j++) top = z[j] > top ? z[j] : top;
    for (int j = 0; j < LETTERS; j++) sum += expf(z[j] - top);
    for (int j = 0; j < LETTERS; j++) {
      dlogits[row * LETTERS + j] = (expf(z[j] - top) / sum - (float)(j == targets[row])) / ROWS;
    }
    *loss += (logf(sum) + top - z[targets[row]]) / ROWS;
  }
}

static void sgd(float* weight, const float* gradient, int n, float rate) {
  NUMTRACE_KERNEL(__func__, NUMTRACE_INOUT(weight, n), NUMTRACE_IN(gradient, n),
                  NUMTRACE_ARG(rate));
  for (int i = 0; i < n; i++) weight[i] -= rate * gradient[i];
}

// With a power of two for `bound` nothing is rounded, so every build starts from the same bits.
static void fill_uniform(float* values, int n, float bound) {
  static unsigned state = 1;
  for (int i = 0; i < n; i++) {
    state = state * 1664525u + 1013904223u;
    values[i] = (float)((int)(state >> 16) - 32768) / 32768 * bound;
  }
}

int main(void) {
  static float table[LETTERS * EMBED], w1[HIDDEN * WIDTH], w2[LETTERS * HIDDEN];
  static float dw1[HIDDEN * WIDTH], dw2[LETTERS * HIDDEN];
  static float x[ROWS * WIDTH], pre[ROWS * HIDDEN], hidden[ROWS * HIDDEN], logits[ROWS * LETTERS];
  static float dx[ROWS * WIDTH], dpre[ROWS * HIDDEN], dhidden[ROWS * HIDDEN];
  static float dlogits[ROWS * LETTERS];
  static int tokens[ROWS * CONTEXT], targets[ROWS];

  fill_uniform(table, LETTERS * EMBED, 4);
  fill_uniform(w1, HIDDEN * WIDTH, 0.25f);
  fill_uniform(w2, LETTERS * HIDDEN, 0.0625f);
  for (int row = 0; row < ROWS; row++) {
    for (int i = 0; i < CONTEXT; i++) tokens[row * CONTEXT + i] = kText[row + i] % LETTERS;
    targets[row] = kText[row + CONTEXT] % LETTERS;
  }

  for (int step = 0; step < STEPS; step++) {
    float loss;
    embed(x, table, tokens);
    matmul_forward(pre, x, w1, WIDTH, HIDDEN);
    gelu_forward(hidden, pre, ROWS * HIDDEN);
    matmul_forward(logits, hidden, w2, HIDDEN, LETTERS);
    cross_entropy(&loss, dlogits, logits, targets);

    NUMTRACE_PHASE(NUMTRACE_BACKWARD);
    matmul_backward(dhidden, dw2, dlogits, hidden, w2, HIDDEN, LETTERS);
    gelu_backward(dpre, pre, dhidden, ROWS * HIDDEN);
    matmul_backward(dx, dw1, dpre, x, w1, WIDTH, HIDDEN);

    NUMTRACE_PHASE(NUMTRACE_OPTIMIZER);
    sgd(w1, dw1, HIDDEN * WIDTH, 1.0f);
    sgd(w2, dw2, LETTERS * HIDDEN, 1.0f);
    NUMTRACE_STEP();
    printf("%s%.3f", step == 0 ? "loss " : " ", loss);
  }
  printf("\n");
  return 0;
}
