#include "Target/RegisterUsage.h"

#include "llvm/ADT/SmallSet.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Target/TargetMachine.h"

using namespace tile;

/// The narrowest vector register of any target. Every other kind of register is narrower.
static constexpr unsigned kMinVectorRegisterBytes = 16;

static bool isVectorSpill(const llvm::MachineInstr &instruction) {
  const llvm::TargetInstrInfo *info = instruction.getMF()->getSubtarget().getInstrInfo();
  std::optional<llvm::LocationSize> size = instruction.getSpillSize(info);
  if (!size)
    size = instruction.getFoldedSpillSize(info);
  return size && size->hasValue() && size->getValue().getKnownMinValue() >= kMinVectorRegisterBytes;
}

/// Returns the physical registers that belong to a class of vector registers.
static llvm::BitVector collectVectorRegisters(const llvm::TargetRegisterInfo &info) {
  llvm::BitVector registers(info.getNumRegs());
  for (const llvm::TargetRegisterClass *registerClass : info.regclasses()) {
    auto legalTypes = llvm::make_range(info.legalclasstypes_begin(*registerClass),
                                       info.legalclasstypes_end(*registerClass));
    if (info.getSpillSize(*registerClass) >= kMinVectorRegisterBytes &&
        llvm::any_of(legalTypes, [](llvm::MVT type) { return type.isVector(); }))
      for (llvm::MCPhysReg physicalRegister : *registerClass)
        registers.set(physicalRegister);
  }
  return registers;
}

namespace {
class MeasureRegisterUsage : public llvm::MachineFunctionPass {
public:
  static inline char ID;

  explicit MeasureRegisterUsage(RegisterUsage &usage) : MachineFunctionPass(ID), usage(usage) {}

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    const llvm::TargetRegisterInfo &info = *function.getSubtarget().getRegisterInfo();
    llvm::BitVector isVectorRegister = collectVectorRegisters(info);
    for (const llvm::MachineBasicBlock &block : function) {
      for (const llvm::MachineInstr &instruction : block) {
        usage.vectorSpillCount += isVectorSpill(instruction);
        for (const llvm::MachineOperand &operand : instruction.explicit_operands())
          if (operand.isReg() && isVectorRegister[operand.getReg().id()])
            usedEncodings.insert(info.getEncodingValue(operand.getReg()));
      }
    }
    usage.vectorRegisterCount = static_cast<int64_t>(usedEncodings.size());
    return false;
  }

private:
  RegisterUsage &usage;
  /// Aliases such as xmm1 and ymm1 have the same encoding, so they count once.
  llvm::SmallSet<uint16_t, 32> usedEncodings;
};
} // namespace

void tile::addPassesToMeasureRegisterUsage(llvm::legacy::PassManagerBase &passManager,
                                           llvm::TargetMachine &machine, RegisterUsage &usage) {
  llvm::TargetPassConfig *config = machine.createPassConfig(passManager);
  config->setDisableVerify(true);
  passManager.add(config);
  passManager.add(new llvm::MachineModuleInfoWrapperPass(&machine));
  [[maybe_unused]] bool hasFailed = config->addISelPasses();
  assert(!hasFailed && "every CPU target has an instruction selector");
  config->addMachinePasses();
  config->setInitialized();
  passManager.add(new MeasureRegisterUsage(usage));
}
