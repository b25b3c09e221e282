// Uses LLVM 14, which is first in the order of symbol lookup, before and after braze compiles.
#include <braze/braze.h>
#include <braze/onnx.h>

#include <iostream>

extern "C" {
void* LLVMModuleCreateWithName(const char* name);
void LLVMDisposeModule(void* module);
char* LLVMPrintModuleToString(void* module);
void LLVMDisposeMessage(char* text);
void LLVMLinkInMCJIT();
}

int main() {
  LLVMLinkInMCJIT();
  void* module = LLVMModuleCreateWithName("theirs");

  const std::vector<float> values = {-1, 2, 3};
  const braze::Function total = braze::jit([](const braze::Expr& x) { return sum(relu(x)); });
  std::cout << total(braze::View(values, {3})) << '\n';
  try {
    braze::OnnxModel::load("absent.onnx");
  } catch (const braze::UsageError& error) {
    std::cout << error.what() << '\n';
  }

  char* text = LLVMPrintModuleToString(module);
  std::cout << text;
  LLVMDisposeMessage(text);
  LLVMDisposeModule(module);
}
