name: the-shop-survives-a-cut-fibre
steps:
  - description: The till reaches the ERP over the fibre
    device: till
    invoke: twin.probe
    with: {to: erp, port: 443}
    assert:
      - stdout $.delivered EQUALS true
      - stdout $.paths[0].hops[1].egress EQUALS fibre
  - description: Cut the fibre
    device: shop
    invoke: twin.cut
    with: {cable: fibre}
  - description: The till still reaches the ERP
    device: till
    invoke: twin.probe
    with: {to: erp, port: 443}
    assert:
      - stdout $.delivered EQUALS true
