/* Kernels behind raw pointers: one for ctypes, and a Python extension that takes tensors. */

#include <Python.h>

/* It changes one element that no sample of the tensor's bytes would cover. */
void poke(const float* x, float* out, float amount) { out[1500] = x[0] + amount; }

static float* data_of(PyObject* tensor) {
  PyObject* address = PyObject_CallMethod(tensor, "data_ptr", NULL);
  float* data = address != NULL ? PyLong_AsVoidPtr(address) : NULL;
  Py_XDECREF(address);
  return data;
}

static PyObject* poke_tensor(PyObject* module, PyObject* arguments) {
  (void)module;
  PyObject* x = NULL;
  PyObject* out = NULL;
  float amount = 0;
  if (!PyArg_ParseTuple(arguments, "OOf", &x, &out, &amount)) return NULL;
  poke(data_of(x), data_of(out), amount);
  Py_RETURN_NONE;
}

/* An operator, a raw write to its result, and another operator. */
static PyObject* between_operators(PyObject* module, PyObject* x) {
  (void)module;
  PyObject* negated = PyObject_CallMethod(x, "neg", NULL);
  if (negated == NULL) return NULL;
  poke(data_of(x), data_of(negated), 9);
  PyObject* result = PyObject_CallMethod(negated, "relu", NULL);
  Py_DECREF(negated);
  return result;
}

static PyObject* only_operators(PyObject* module, PyObject* x) {
  (void)module;
  return PyObject_CallMethod(x, "neg", NULL);
}

static PyMethodDef functions[] = {{"poke", poke_tensor, METH_VARARGS, NULL},
                                  {"between_operators", between_operators, METH_O, NULL},
                                  {"only_operators", only_operators, METH_O, NULL},
                                  {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "raw_kernels", NULL, -1, functions};

PyMODINIT_FUNC PyInit_raw_kernels(void) { return PyModule_Create(&definition); }
