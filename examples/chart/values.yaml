ingress:
  enabled: false
  host: shop.example.com
