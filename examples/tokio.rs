//! Scripts on `tokio`: they await its futures, it awaits their promises, and a busy one lets others run.

use std::time::Duration;

use perigord::{Engine, Error, Result};

const SCRIPT: &str = "({
    async total(items) {
        const prices = await Promise.all(items.map((item) => lookUp(item)));
        await new Promise((resolve) => setTimeout(resolve, 5));
        return prices.reduce((sum, price) => sum + price);
    },
    spin() { for (;;); },
})";

async fn look_up(item: String) -> Result<u32> {
    tokio::time::sleep(Duration::from_millis(10)).await;
    match item.as_str() {
        "truffle" => Ok(90),
        "walnut" => Ok(2),
        _ => Err(Error::new(format!("no {item} today"))),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let context = Engine::new().context();
    context.globals("js")?.set("lookUp", context.async_function(look_up))?;
    let shop = context.eval("js", SCRIPT)?;

    let (basket, wish) = tokio::join!(
        shop.invoke_async("total", (vec!["truffle", "walnut"],)),
        shop.invoke_async("total", (vec!["cep"],)),
    );
    assert_eq!(basket?.to::<u32>()?, 92);
    assert!(wish.is_err_and(|error| error.message().contains("no cep today")));

    // The loop yields, so tokio's timer can fire. Dropping the call stops the script.
    let spin = tokio::time::timeout(Duration::from_millis(50), shop.invoke_async("spin", ()));
    assert!(spin.await.is_err());
    println!("{}", context.eval("js", "'The context is still usable.'")?);
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
