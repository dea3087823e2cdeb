fn main() -> Result<(), tuner_space::SpaceError> {
    let space =
        tuner_space::Space::builder().param("TILE", 1..=8).restrict("8 % TILE == 0").build()?;
    assert_eq!(space.enumerate(&[])?.len(), 4);
    Ok(())
}
