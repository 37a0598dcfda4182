replicas: 1
image: example.com/shop/basket
port: 7000
