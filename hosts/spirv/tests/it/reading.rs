use chrec_ir::{Behavior, Opcode, ValueDef};
use chrec_loops::promote_slots;
use chrec_spirv::{ErrorKind, Module};

use crate::{SUM, SUM_DEBUG, insts};

#[test]
fn every_cut_is_an_error_with_its_place() {
    for bytes in [SUM, SUM_DEBUG] {
        for length in 0..bytes.len() {
            let error = Module::parse(&bytes[..length]).unwrap_err();
            assert!(error.offset() <= length / 4, "{length}: {error}");
            assert_eq!(error.kind(), ErrorKind::Malformed);
        }
    }
}

#[test]
fn a_bound_past_the_limit_is_refused() {
    let mut bytes = SUM.to_vec();
    bytes[12..16].fill(0xff);
    let error = Module::parse(&bytes).unwrap_err();
    assert_eq!((error.offset(), error.kind()), (3, ErrorKind::Unsupported));
}

#[test]
fn no_changed_word_causes_a_panic() {
    let (mut refused, mut written) = (0, 0);
    for original in [SUM, SUM_DEBUG] {
        for (index, word) in original.as_chunks().0.iter().enumerate() {
            let word = u32::from_le_bytes(*word);
            for changed in [0, word ^ 1, word ^ 2, word ^ 4, word ^ 8, word ^ 0x1_0000, !0] {
                let mut bytes = original.to_vec();
                bytes[4 * index..][..4].copy_from_slice(&changed.to_le_bytes());
                *(if rewrite(&bytes).is_ok() { &mut written } else { &mut refused }) += 1;
            }
        }
    }
    assert!(refused > 100 && written > 100);
}

fn rewrite(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let module = Module::parse(bytes)?;
    let mut writer = module.writer();
    for definition in module.definitions() {
        module.loops(definition)?;
        let (mut func, source) = module.import(definition)?;
        promote_slots(&mut func);
        writer.replace(&func, &source)?;
    }
    Ok(writer.finish())
}

#[test]
fn the_byte_order_is_kept() {
    let swap = |bytes: &[u8]| -> Vec<u8> {
        bytes.chunks(4).flat_map(|w| w.iter().rev()).copied().collect()
    };
    assert_eq!(Module::parse(&swap(SUM)).unwrap().writer().finish(), swap(SUM));
    assert_eq!(rewrite(&swap(SUM)).unwrap(), swap(&rewrite(SUM).unwrap()));
}

#[test]
fn both_kinds_of_debug_information_give_locations() {
    for bytes in [SUM, SUM_DEBUG] {
        let module = Module::parse(bytes).unwrap();
        let loops = module.loops(module.definition("main").unwrap()).unwrap();
        assert_eq!(loops[0].location.as_ref().unwrap().to_string(), "sum.comp:9");
    }
}

#[test]
fn the_bound_is_a_symbol_and_only_the_shared_load_is_ordered() {
    let module = Module::parse(SUM_DEBUG).unwrap();
    let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
    assert!(promote_slots(&mut func));
    let all = insts(&func);
    let test = all.iter().find(|&&inst| matches!(func.opcode(inst), Opcode::Compare(_))).unwrap();
    let bound = func.operands(*test)[1];
    assert!(matches!(func.def(bound), ValueDef::Symbol(..)));
    assert_eq!(func.show(bound).to_string(), "%COUNT");
    assert_eq!(source.value(&func, source.host_value(&func, bound).unwrap()), Some(bound));

    let loads = all.iter().filter(|&&inst| func.opcode(inst) == Opcode::Load);
    let kind = |&load| {
        (func.effects(load).behavior.contains(Behavior::ORDERED), func.access(load).immutable)
    };
    assert_eq!(loads.map(kind).collect::<Vec<_>>(), [(true, false), (false, true)]);
}
