use dip_syntax::{abridge, text_range};

const WHOLE: &str = "workflow W
  vars
    prompt:
      A var.
  agent A
    prompt:\r
      Do $ {it}, é.\r

        Use ${ctx.a}${ctx.b} and ${never
  tool T
    command:  # a script
      agent B
        prompt:
          Not one.
";

#[test]
fn only_the_prose_of_prompts_is_left_out() {
    let (short, omissions) = abridge(WHOLE);
    let prose = &WHOLE[WHOLE.find("Do $").unwrap()..WHOLE.find("\n  tool").unwrap()];
    assert_eq!(short, WHOLE.replace(prose, "x${ctx.a}${ctx.b}x"));
    for kept in ["workflow W", "${ctx.a}", "${ctx.b}", "tool T"] {
        let start = short.find(kept).unwrap();
        assert_eq!(&WHOLE[omissions.range(text_range(start..start + kept.len()))], kept);
    }
}

#[test]
fn an_edit_that_is_followed_gives_what_abridging_again_would() {
    let mut followed = 0;
    for (start, _) in WHOLE.char_indices() {
        for (length, typed) in
            (0..3).flat_map(|it| ["", "è", " ", "$", "{", "}", "\n"].map(|typed| (it, typed)))
        {
            let mut edited = WHOLE.to_owned();
            edited.replace_range(start..WHOLE.ceil_char_boundary(start + length), typed);
            let (short, mut omissions) = abridge(WHOLE);
            if omissions.follow(WHOLE, &edited) {
                assert_eq!((short, omissions), abridge(&edited), "{edited}");
                followed += 1;
            }
        }
    }
    assert!(followed > 100, "{followed}");
}
