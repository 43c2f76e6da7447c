// Branches, loops and calls of the `scf`, `affine`, `cf` and `func` dialects.
#include <llvm/ADT/PostOrderIterator.h>

#include "mlir/lowering.h"

namespace syncprove::plugin {
namespace {

/// Past these limits a call is taken as unknown rather than inlined.
constexpr size_t kMaxInstructions = 200'000;
constexpr size_t kMaxCallDepth = 64;

constexpr StringRef kYields[] = {"func.return", "scf.yield", "affine.yield", "memref.alloca_scope.return"};

}  // namespace

Lowering::Slots Lowering::make_slots(mlir::TypeRange types) {
  Slots slots;
  for (const Type type : types) {
    const auto memref = dyn_cast<mlir::BaseMemRefType>(type);
    const size_t count = !memref ? 1 : 2 + (memref.hasRank() ? 2 * memref.getShape().size() : 0);
    const unsigned width = memref ? kIndexBits : integer_width(type) != 0 ? integer_width(type) : kTokenBits;
    slots.emplace_back();
    for (size_t i = 0; i < count; ++i) slots.back().push_back(builder_.add_variable(width));
  }
  return slots;
}

void Lowering::write_slots(const Slots& slots, ValueRange values) {
  for (const auto [variables, value] : llvm::zip(slots, values)) {
    const Parts ids = parts(value);
    for (const auto [variable, id] : llvm::zip(variables, ids)) builder_.write(variable, id);
  }
}

void Lowering::read_slots(const Slots& slots, ValueRange values) {
  for (const auto [variables, value] : llvm::zip(slots, values)) {
    Parts ids;
    for (const uint32_t variable : variables) ids.push_back(builder_.read(variable));
    values_[value] = ids;
    if (isa<mlir::BaseMemRefType>(value.getType())) bind_buffer(value, buffer(value));
  }
}

ir::BlockId Lowering::fork(ValueId condition) {
  const ir::BlockId taken = builder_.add_block(), other = builder_.add_block();
  builder_.branch(condition, taken, other);
  builder_.move_to(taken);
  return other;
}

/// The entry block's arguments are already bound. `leave` must end the block of each terminator with no successor.
void Lowering::lower_region(mlir::Region& region, RegionExit leave) {
  struct Target {
    ir::BlockId block;
    Slots arguments;
  };
  std::map<mlir::Block*, Target> targets;
  for (mlir::Block& block : llvm::drop_begin(region))
    targets[&block] = {builder_.add_block(), make_slots(block.getArgumentTypes())};

  for (mlir::Block* block : llvm::ReversePostOrderTraversal<mlir::Block*>(&region.front())) {
    if (!block->isEntryBlock()) {
      builder_.move_to(targets[block].block);
      read_slots(targets[block].arguments, block->getArguments());
    }
    Operation* terminator = block->mightHaveTerminator() ? &block->back() : nullptr;
    for (Operation& op : *block) {
      &op == terminator&& mlir::isMemoryEffectFree(&op) ? void(add_site(op.getLoc())) : lower(&op);
    }
    if (terminator == nullptr || terminator->getNumSuccessors() == 0) {
      leave(terminator);
      continue;
    }
    lower_branch(terminator, [&](unsigned number) {
      mlir::Block* successor = terminator->getSuccessor(number);
      const Target& target = targets[successor];
      if (is_in_dialect(terminator, {"cf"})) {
        auto branch = cast<mlir::BranchOpInterface>(terminator);
        write_slots(target.arguments, branch.getSuccessorOperands(number).getForwardedOperands());
      } else {
        // The arguments may be in use on another edge, so their bindings are put back.
        for (const auto [slot, argument] : llvm::zip(target.arguments, successor->getArguments())) {
          const Parts bound = values_.lookup(argument);
          bind_unknown(argument);
          write_slots({slot}, argument);
          values_[argument] = bound;
        }
      }
      builder_.jump(target.block);
    });
  }
}

void Lowering::lower_branch(Operation* terminator, llvm::function_ref<void(unsigned)> take) {
  for (unsigned number = 1; number < terminator->getNumSuccessors(); ++number) {
    ValueId condition = varying(1);
    if (auto branch = dyn_cast<cf::CondBranchOp>(terminator)) {
      condition = builder_.invert(scalar(branch.getCondition()));
    } else if (auto table = dyn_cast<cf::SwitchOp>(terminator); table && integer_width(table.getFlag().getType())) {
      const llvm::APInt label = table.getCaseValuesAttr().getValues<llvm::APInt>()[number - 1];
      condition = builder_.with_constant(Op::Eq, scalar(table.getFlag()), label.getSExtValue());
    }
    const ir::BlockId rest = fork(condition);
    take(number);
    builder_.move_to(rest);
  }
  take(0);
}

/// Runs the first region whose condition holds, or else the last, which may be empty.
void Lowering::lower_choice(Operation* op, ArrayRef<ValueId> conditions, ArrayRef<mlir::Region*> regions) {
  const Slots results = make_slots(op->getResultTypes());
  const ir::BlockId join = builder_.add_block();
  for (size_t i = 0; i < regions.size(); ++i) {
    const ir::BlockId rest = i < conditions.size() ? fork(conditions[i]) : join;
    if (regions[i]->empty()) {
      builder_.jump(join);
    } else {
      lower_region(*regions[i], [&](Operation* terminator) {
        const bool yields = terminator != nullptr && llvm::is_contained(kYields, name_of(terminator)) &&
                            llvm::equal(terminator->getOperandTypes(), op->getResultTypes());
        if (!yields) bind_unknown(op->getResults());
        write_slots(results, yields ? ValueRange(terminator->getOperands()) : ValueRange(op->getResults()));
        builder_.jump(join);
      });
    }
    builder_.move_to(rest);
  }
  read_slots(results, op->getResults());
}

void Lowering::lower_counted_loop(Operation* op, ValueRange initial, ValueId first, ValueId limit, ValueId step,
                                  Op less) {
  mlir::Region& body = op->getRegion(0);
  const Slots carried = make_slots(op->getResultTypes());
  const uint32_t counter = builder_.add_variable(builder_.width(first));
  const ir::BlockId header = builder_.add_block();
  const ir::SiteId site = site_;
  write_slots(carried, initial);
  builder_.write(counter, first);
  // Testing at the bottom, as compilers do, lets the engine know the bound throughout the body.
  const ir::BlockId after = builder_.add_block();
  builder_.branch(builder_.binary(less, first, limit), header, after);
  builder_.move_to(header);
  const ValueId current = builder_.read(counter);
  bind(body.getArgument(0), current);
  read_slots(carried, body.getArguments().drop_front());
  lower_region(body, [&](Operation* yield) {
    write_slots(carried, yield->getOperands());
    builder_.set_site(site);
    const ValueId next = add(current, step);
    builder_.write(counter, next);
    builder_.branch(builder_.binary(less, next, limit), header, after);
  });
  builder_.move_to(after);
  read_slots(carried, op->getResults());
}

void Lowering::lower_while(scf::WhileOp loop) {
  const Slots carried = make_slots(loop.getInits().getTypes()), passed = make_slots(loop.getResultTypes());
  const ir::BlockId header = builder_.add_block();
  ir::BlockId after = ir::kNone;
  write_slots(carried, loop.getInits());
  builder_.jump(header);
  builder_.move_to(header);
  read_slots(carried, loop.getBeforeArguments());
  lower_region(loop.getBefore(), [&](Operation* condition) {
    write_slots(passed, condition->getOperands().drop_front());
    after = fork(scalar(condition->getOperand(0)));
  });
  read_slots(passed, loop.getAfterArguments());
  lower_region(loop.getAfter(), [&](Operation* yield) {
    write_slots(carried, yield->getOperands());
    builder_.jump(header);
  });
  builder_.move_to(after);
  read_slots(passed, loop.getResults());
}

bool Lowering::lower_call(Operation* call) {
  auto callee = symbols_.lookupNearestSymbolFrom<mlir::FunctionOpInterface>(
      call, call->getAttrOfType<mlir::SymbolRefAttr>("callee"));
  if (!callee || callee.isExternal() || kernel_.instructions.size() > kMaxInstructions ||
      active_functions_.size() > kMaxCallDepth || callee->isAncestor(source_.op) ||
      !active_functions_.insert(callee).second) {
    return false;
  }
  for (const auto [argument, operand] : llvm::zip(callee.getArguments(), call->getOperands())) {
    const Parts passed = parts(operand);
    values_[argument] = passed;
  }
  const ir::SiteId outer = std::exchange(caller_, site_);
  lower_choice(call, {}, {&callee.getFunctionBody()});
  caller_ = outer;
  active_functions_.erase(callee);
  return true;
}

/// Each thread may run each region any number of times, on any arguments.
void Lowering::lower_in_any_order(Operation* op) {
  const ir::BlockId header = builder_.add_block();
  builder_.jump(header);
  builder_.move_to(header);
  for (mlir::Region& region : op->getRegions()) {
    if (region.empty()) continue;
    const ir::BlockId rest = fork(varying(1));
    bind_unknown(region.getArguments());
    lower_region(region, [&](Operation*) { builder_.jump(header); });
    builder_.move_to(rest);
  }
  bind_unknown(op->getResults());
}

bool Lowering::lower_control(Operation* op) {
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    lower_choice(op, {scalar(branch.getCondition())}, {&branch.getThenRegion(), &branch.getElseRegion()});
  } else if (auto branch = dyn_cast<affine::AffineIfOp>(op)) {
    const mlir::IntegerSet set = branch.getIntegerSet();
    const Parts operands = scalars(op->getOperands());
    Parts tests{builder_.constant(1, 1)};
    for (unsigned i = 0; i < set.getNumConstraints(); ++i) {
      const ValueId left = evaluate(set.getConstraint(i), operands, set.getNumDims());
      tests.push_back(compare(set.isEq(i) ? "eq" : "sge", left, index(0)));
    }
    lower_choice(op, {reduce(Op::And, tests)}, {&branch.getThenRegion(), &branch.getElseRegion()});
  } else if (auto table = dyn_cast<scf::IndexSwitchOp>(op)) {
    Parts conditions;
    SmallVector<mlir::Region*> regions;
    for (const int64_t label : table.getCases())
      conditions.push_back(builder_.with_constant(Op::Eq, scalar(table.getArg()), label));
    for (mlir::Region& region : table.getCaseRegions()) regions.push_back(&region);
    regions.push_back(&table.getDefaultRegion());
    lower_choice(op, conditions, regions);
  } else if (isa<scf::ExecuteRegionOp, memref::AllocaScopeOp>(op)) {
    lower_choice(op, {}, {&op->getRegion(0)});
  } else if (auto loop = dyn_cast<scf::ForOp>(op); loop && integer_width(loop.getStep().getType()) > 1) {
    const Parts bounds = scalars(op->getOperands().take_front(3));
    lower_counted_loop(op, loop.getInitArgs(), bounds[0], bounds[1], bounds[2],
                       loop.getUnsignedCmp() ? Op::ULt : Op::SLt);
  } else if (auto loop = dyn_cast<affine::AffineForOp>(op)) {
    const ValueId first = reduce(Op::SMax, evaluate(loop.getLowerBoundMap(), loop.getLowerBoundOperands()));
    const ValueId limit = reduce(Op::SMin, evaluate(loop.getUpperBoundMap(), loop.getUpperBoundOperands()));
    lower_counted_loop(op, loop.getInits(), first, limit, index(loop.getStepAsInt()), Op::SLt);
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    lower_while(loop);
  } else {
    return name_of(op) == "func.call" && lower_call(op);
  }
  return true;
}

}  // namespace syncprove::plugin
